"""Arrivals and contacts in other people's simulators, over ROS topics, on a stepped clock.

python benchmarks/ros_simulators.py barn path/to/worlds.csv    # every fifth of its worlds, in ir-sim
python benchmarks/ros_simulators.py thickets                   # our own lanes of posts, in ir-sim
python benchmarks/ros_simulators.py drone                      # fields of 50 spheres, in rotorpy
python benchmarks/ros_simulators.py faults                     # the planner or the lidar dies at full speed
"""

import argparse
import os
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np
import yaml

from nmoe_planner.ros.graph import processes
from nmoe_planner.ros.lockstep import Lockstep
from nmoe_planner.simulation.courses import POST, thicket

ROOT = Path(__file__).parents[1]
LOOPBACK = {
    "ROS_DOMAIN_ID": str(101 + os.getpid() % 100),
    "ROS_AUTOMATIC_DISCOVERY_RANGE": "SYSTEM_DEFAULT",
    "FASTRTPS_DEFAULT_PROFILES_FILE": str(ROOT / "test/ros/loopback.xml"),
    "RMW_IMPLEMENTATION": "rmw_fastrtps_cpp",
}
PATIENCE = 100  # simulated seconds


def write(folder, name, content):
    (folder / name).write_text(yaml.safe_dump(content))
    return str(folder / name)


def lane(folder, posts, start, goal):
    """The shipped rover and lidar among these posts. It has arrived within a metre of the goal."""
    world = yaml.safe_load((ROOT / "config/irsim/rover.yaml").read_text())
    world["robot"][0] |= {"state": [*start, np.pi / 2], "goal": [*goal, np.pi / 2], "goal_threshold": 1.0}
    # ir-sim's circle has 64 sides, which makes its lidar five times slower than twelve sides drawn round the post do.
    corners = POST / np.cos(np.pi / 12) * np.exp(2j * np.pi * np.arange(12) / 12)
    shape = {"name": "polygon", "vertices": np.column_stack([corners.real, corners.imag]).tolist()}
    states = [[x, y, 0] for x, y in posts.tolist()]
    world["obstacle"] = [{"number": len(posts), "distribution": {"name": "manual"}, "shape": shape, "state": states}]
    return {"world": write(folder, "world.yaml", world)}


def cases(options, folder):
    if options.what == "barn":
        table = np.loadtxt(options.worlds, delimiter=",", skiprows=1)
        for number in np.unique(table[:, 0])[::5][: options.count]:
            yield f"world {number:.0f}", lane(folder, table[table[:, 0] == number, 1:], [-2.25, 3], [-2.25, 13])
        return
    for seed in range(options.seed, options.seed + options.count):
        if options.what == "drone":
            yield f"seed {seed}", {"seed": str(seed)}
        else:
            yield f"seed {seed}", lane(folder, thicket(np.random.default_rng(seed)).obstacles.centers, [0, 0], [0, 10])


def drive(rig, sim):
    began = rig.time
    rig.until(lambda: sim.arrived or sim.touched, PATIENCE)
    return sim.arrived and not sim.touched, rig.time - began, rig.nodes["planner"].diagnosis[1]


def fail(rig, sim, kill):
    """Once at full speed just before the posts, the planner is killed or the scans cease."""
    rig.until(lambda: sim.robot.state[1, 0] > 1.5 and sim.robot.velocity[0, 0] > 1.8, PATIENCE)
    began, speed = rig.time, sim.robot.velocity[0, 0]
    if kill:
        rig.kill("planner")
    else:
        sim.scans.publish = lambda _: None
    stopped = rig.until(lambda: not sim.robot.velocity.any(), 10)
    seconds = rig.time - began
    rig.until(lambda: False, 1.5)
    text = rig.nodes["controller" if kill else "planner"].diagnosis[1]
    good = stopped and speed > 1.8 and "silent" in text and not (sim.touched or sim.robot.velocity.any())
    return good, seconds, f"from {speed:.2f} m/s, {text}"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["barn", "thickets", "drone", "faults"])
    parser.add_argument("worlds", nargs="?")
    parser.add_argument("--count", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--set", type=yaml.safe_load, default={}, help="parameters, such as '{network: false}'")
    options, results = parser.parse_args(), []
    os.environ.update(LOOPBACK)
    plant = "rotorpy" if options.what == "drone" else "irsim"
    with tempfile.TemporaryDirectory() as name:
        # Computing takes no simulated time, so a deadline would only let the machine's load into the outcome.
        own = write(Path(name), "own.yaml", {"/**": {"ros__parameters": {"deadline": 20, **options.set}}})
        for label, arguments in cases(options, Path(name)):
            with closing(Lockstep("/bench", 0.02 if plant == "rotorpy" else 0.05)) as rig:
                rig.start(processes(ROOT / "config", arguments | {"params_file": own}, plant))
                sim = rig.nodes[plant]
                good, seconds, text = fail(rig, sim, len(results) % 2) if options.what == "faults" else drive(rig, sim)
                results.append((good, sim.touched, seconds))
                print(f"{label}: {'contact' if sim.touched else 'ok' if good else 'failed'}, {seconds:.1f} s, {text}")
    good, touched, seconds = np.array(results).T
    print(f"{good.sum():.0f} of {len(good)} ok, {touched.sum():.0f} contacts, {seconds[good == 1].mean():.1f} s each")


if __name__ == "__main__":
    main()
