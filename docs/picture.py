"""Draw the README's picture from a real drive: python docs/picture.py docs/demo.png. It needs matplotlib."""

import sys
from math import inf

import matplotlib.pyplot as plt
import numpy as np
from PIL import Image, ImageColor

import nmoe_planner as nmoe
from nmoe_planner.planning.driver import Driver
from nmoe_planner.report.drive import body_outline, planned_path
from nmoe_planner.report.style import FAINT, GOAL, INK, MUTED, SERIES, TRACKED
from nmoe_planner.simulation.drives import drive
from nmoe_planner.simulation.scenario import load_scenario

SEEN = "#eaf2ff"
EVERY, STILL = 3, 0.39  # cycles for each frame; and how far into the drive the frame is that a plain viewer shows


def palette():
    """The picture's few colours, and those halfway to its backgrounds, which smooth the edges."""
    colors = np.array(
        [ImageColor.getrgb(each) for each in ("white", SEEN, FAINT, GOAL, INK, MUTED, SERIES[0], TRACKED)]
    )
    image = Image.new("P", (1, 1))
    image.putpalette(np.vstack([colors, (colors + colors[0]) // 2, (colors + colors[1]) // 2]).ravel().tolist())
    return image


def frame(axes, formulation, result, tick):
    axes.clear()
    axes.set(xlim=(-9, 9), ylim=(-4.2, 4.2), aspect="equal")
    axes.axis("off")
    here, around = result.states[tick, :2], result.course.obstacles.after(result.times[tick])
    axes.add_patch(plt.Circle(here, result.options.sight, color=SEEN, zorder=0))
    for center, radius, velocity in zip(around.centers, around.radii, around.velocities, strict=True):
        color = MUTED if np.linalg.norm(center - here) <= result.options.sight else FAINT
        axes.add_patch(plt.Circle(center, radius, color=color))
        if velocity.any():
            axes.arrow(*center, *velocity * (1 + radius / np.linalg.norm(velocity)) * 0.8, color=color, head_width=0.1)
    axes.plot(*result.states[: tick + 1, :2].T, color=TRACKED, lw=1.6, label="driven")
    axes.plot(*planned_path(formulation, result, tick).T, color=SERIES[0], lw=3, label="certified plan, to a stop")
    axes.fill(*body_outline(formulation, result, tick).T, facecolor="white", edgecolor=INK, lw=1.6, zorder=3)
    axes.plot(*result.course.goal, "D", color=GOAL, label="goal")
    axes.legend(loc="upper left", frameon=False, fontsize=10, title=f"t = {result.times[tick]:.1f} s", alignment="left")
    axes.figure.canvas.draw()
    return Image.fromarray(np.array(axes.figure.canvas.buffer_rgba())).convert("RGB")


if __name__ == "__main__":
    scenario = load_scenario("clutter")
    pilot = nmoe.Pilot(Driver.load(scenario.robot, options=scenario.options), inf, **scenario.limits)
    result = drive(pilot, scenario.course)
    axes = plt.figure(figsize=(9, 4.2), dpi=96).add_axes((0, 0, 1, 1))
    frames = [frame(axes, pilot.formulation, result, tick) for tick in range(0, len(result.times), EVERY)]
    frames = [each.quantize(palette=palette(), dither=Image.Dither.NONE) for each in frames]
    still = frames[int(STILL * len(frames))]
    pace = 1000 * EVERY * scenario.options.period
    still.save(sys.argv[1], save_all=True, append_images=frames, default_image=True, duration=pace, optimize=True)
