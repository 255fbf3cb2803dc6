"""Success, contact, time and cycle time of a Pilot at its defaults, on the driving benchmarks.

python benchmarks/driving.py barn WORLDS.csv [--disturbed] [--no-network]    # columns: world, x, y
python benchmarks/driving.py crossings|thickets|spheres|door [--count N] [--seed S] [--robot car] ...
"""

import argparse
import gc

import numpy as np

import nmoe_planner as nmoe
from nmoe_planner.simulation import Disturbances, courses
from nmoe_planner.simulation.drives import drive

ROVER = {"radius": 0.267, "sight": 4.0, "max_speed": 2.0}
BASE = [[0.45, 0.25], [-0.45, 0.25], [-0.45, -0.25], [0.45, -0.25]]
DRAWN = {
    "crossings": (courses.crossing, 200),
    "thickets": (courses.thicket, 100),
    "spheres": (courses.spheres, 100),
    "door": (courses.door, 20),
}
DEADLINE = 0.05


def barn(path):
    rows = np.loadtxt(path, delimiter=",", skiprows=1)
    for world in np.unique(rows[:, 0]):
        centers = rows[rows[:, 0] == world, 1:]
        posts = nmoe.Obstacles(centers, np.full(len(centers), courses.POST))
        yield courses.Course(np.array([-2.25, 3, np.pi / 2]), np.array([-2.25, 13]), posts)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("kind", choices=["barn", *DRAWN])
    parser.add_argument("worlds", nargs="?")
    parser.add_argument("--disturbed", action="store_true", help="100 ms of delay, 0.2 s of lag and 0.02 of noise")
    parser.add_argument("--no-network", action="store_true")
    parser.add_argument("--no-deadline", action="store_true", help="so that a busy machine changes no result")
    parser.add_argument("--robot")
    parser.add_argument("--count", type=int)
    parser.add_argument("--seed", type=int, default=2027)
    given = parser.parse_args()
    if (given.kind == "barn") != bool(given.worlds):
        parser.error("barn, and it alone, takes a file of worlds")
    if given.worlds:
        runs = list(barn(given.worlds))[: given.count]
    else:
        draw, count = DRAWN[given.kind]
        runs = [draw(np.random.default_rng([given.seed, number])) for number in range(given.count or count)]
    options = {**ROVER, "radius": None, "footprint": BASE} if given.kind == "door" else ROVER
    robot = given.robot or ("drone" if given.kind == "spheres" else "rover")
    deadline = np.inf if given.no_deadline else DEADLINE
    pilot = nmoe.Pilot.load(robot, network=not given.no_network, deadline=deadline, **options)
    disturbances = Disturbances(noise=0.02, delay=0.1, lag=0.2) if given.disturbed else Disturbances()
    gc.freeze()  # the record of a drive would else set off sweeps of every imported object

    rows, cycles = [], []
    for number, course in enumerate(runs):
        result = drive(pilot, course, disturbances, arrival=1.0, seed=number)
        rows.append((result.arrived and result.clearance > 0, result.duration, result.clearance))
        cycles.append(result.seconds)
        if not rows[-1][0]:
            print(f"  run {number}: clearance {result.clearance:.3f} m, {pilot.status}: {result.reason}")
    (succeeded, durations, clearances), (clock, processor) = np.array(rows).T, np.concatenate(cycles).T
    print(f"{succeeded.sum():.0f} of {len(rows)} succeeded, in {durations[succeeded > 0].mean():.2f} s on average")
    print(f"{(clearances <= 0).sum()} contacts; least clearance {clearances.min():.3f} m")
    for name, seconds in (("processor", processor), ("clock", clock)):
        median, high, most = 1e3 * np.percentile(seconds, [50, 99.9, 100])
        print(
            f"{len(seconds)} cycles by the {name}: median {median:.2f} ms, mean {1e3 * seconds.mean():.2f}, "
            f"99.9% {high:.1f}, most {most:.1f}; {np.mean(seconds <= DEADLINE):.3%} within the deadline"
        )


if __name__ == "__main__":
    main()
