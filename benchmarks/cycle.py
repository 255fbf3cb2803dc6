"""A Pilot's cycle against warm IPOPT, against the count of obstacles, and over an hour. Times are the processor's.

python benchmarks/cycle.py ipopt|points|hour
"""

import resource
import sys
from time import thread_time

import casadi as ca
import numpy as np

import nmoe_planner as nmoe
from nmoe_planner.simulation import Plant, courses
from nmoe_planner.simulation.drives import drive, seen_from
from nmoe_planner.solvers.corridor import SOFTNESS
from nmoe_planner.solvers.grid import held_stage
from nmoe_planner.solvers.ipopt import LINEAR_SOLVER, Ipopt
from nmoe_planner.solvers.newton import CONVERGED

OBSTACLES, EVERY = 100, 4  # IPOPT solves one cycle in this many
WARM = {"mu_init": 1e-4, "bound_push": 1e-4, "bound_frac": 1e-4, "slack_bound_push": 1e-4, "slack_bound_frac": 1e-4}


def load():
    return nmoe.Pilot.load("rover", radius=0.267, sight=4.0, max_speed=2.0, deadline=np.inf)


def timed(function, *arguments, **keywords):
    began = thread_time()
    return function(*arguments, **keywords), thread_time() - began


class Discs:
    """The cycle as it is usually put to IPOPT: every disc at every knot, from the last plan and multipliers."""

    def __init__(self, solver):
        self.solver, grid, formulation = solver, solver.grid, solver.formulation
        unknowns, given = ca.SX.sym("solution", grid.layout.size), ca.SX.sym("p", len(formulation.parameters))
        discs, target, pull = ca.SX.sym("discs", 3, OBSTACLES), ca.SX.sym("target", 2), ca.SX.sym("pull")
        duration, x, u = grid.split(unknowns)
        constants = ca.vertcat(duration, x[:, 0], x[:, -1], given)
        after, costs = held_stage(formulation).map(grid.stages)(x[:, :-1], u, 0, duration / grid.stages, constants)
        gaps = [ca.sum1((discs[:2, :] - x[:2, k]) ** 2) - discs[2, :] ** 2 for k in range(1, grid.knots)]
        cost = duration + ca.sum2(costs) + pull * ca.sqrt(ca.sumsqr(x[:2, -1] - target) + SOFTNESS**2)
        program = {"x": unknowns, "p": ca.veccat(given, discs, target, pull), "f": cost}
        program["g"] = ca.veccat(after - x[:, 1:], *gaps)
        options = {"print_level": 0, "sb": "yes", "tol": 1e-3, "warm_start_init_point": "yes", "mu_init": 1e-4}
        self.ipopt = ca.nlpsol("discs", "ipopt", program, {"print_time": False, "ipopt": options | LINEAR_SOLVER})
        self.upper, self.multipliers = np.append(np.zeros(after.numel()), np.full(grid.stages * OBSTACLES, np.inf)), {}

    def solve(self, guess, task):
        formulation, grid, aim = self.solver.formulation, self.solver.grid, self.solver.corridor.aim
        start, parameters = (task.request[formulation.request[part]] for part in ("start", "parameters"))
        bounds = []
        for limits, duration in zip(formulation.limits(parameters), (0.1, np.inf), strict=True):
            states = np.tile(limits[:5], (grid.knots, 1))
            states[0], states[-1, 3:] = start, 0
            bounds.append(np.concatenate([[duration], states.ravel(), np.tile(0.85 * limits[5:], grid.stages)]))
        discs = task.table[:, [0, 1, 4]] + [0, 0, task.keep.radius + task.keep.margin]
        given = np.concatenate([parameters, discs.ravel(), task.aim[aim["target"]], task.aim[aim["pull"]]])
        found = self.ipopt(x0=guess, p=given, lbx=bounds[0], ubx=bounds[1], lbg=0, ubg=self.upper, **self.multipliers)
        self.multipliers = {"lam_x0": found["lam_x"], "lam_g0": found["lam_g"]}
        return self.ipopt.stats()["success"]


def against_ipopt():
    """IPOPT only refines the last plan. A cycle also routes, tries the network and certifies; a step also tracks."""
    pilot, rng, steps, cycles, asked = load(), np.random.default_rng(0), [], [], []
    solver, replan, improve = pilot.driver.solver, pilot._replanner.step, pilot.driver.solver.improve

    def timed_cycle(*arguments):
        plan, seconds = timed(replan, *arguments)
        cycles.append(seconds)
        return plan

    pilot._replanner.step, solver.improve = timed_cycle, lambda *pair: asked.append(pair) or improve(*pair)
    for _ in range(3):
        posts = courses.thicket(rng, 120).obstacles.centers
        posts = posts[(np.abs(posts[:, 0]) < 2.1) & (posts[:, 1] > 0)][:OBSTACLES]
        obstacles = nmoe.Obstacles(posts, np.full(OBSTACLES, courses.POST))
        plant = Plant(pilot.problem, [0, 0, 1.57, 0, 0])
        pilot.reset()
        while plant.state[1] < 7 and plant.time < 20:
            control, seconds = timed(pilot.step, plant.time, plant.state, [0, 10], obstacles)
            steps.append(seconds)
            plant.step(control, 0.05)

    asked, discs, rows = [pair for pair in asked if pair[0].source == "last plan"], Discs(solver), []
    walled = Ipopt(solver.corridor, solver.corridor.grid, tolerance=1e-3, interruptible=False, **WARM)
    for trial, task in asked[::EVERY]:
        duration, states, controls = solver.grid.unpack(trial.solution)
        guess = np.concatenate([[duration], states.ravel(), np.pad(controls, [(0, 0), (0, 2)]).ravel()])
        (_, report), seconds = timed(walled.solve, guess, solver.walled(trial, task), solver.sizes)
        rows.append((report[0] == CONVERGED, seconds))
    ours = {"Pilot.step": steps, "replanning cycle": cycles, "refiner": [timed(improve, *pair)[1] for pair in asked]}
    print(f"{len(steps)} cycles:", ", ".join(f"{name} {1e3 * np.median(own):.2f} ms" for name, own in ours.items()))
    theirs = {
        "the hundred discs": [timed(discs.solve, trial.solution, task) for trial, task in asked],
        "our walls": rows,
    }
    for problem, results in theirs.items():
        solved, seconds = np.array(results).T
        ratios = ", ".join(f"{np.median(seconds) / np.median(own):.1f} times the {name}" for name, own in ours.items())
        print(f"warm IPOPT on {problem}: {solved.mean():.0%} solved, in {1e3 * np.median(seconds):.1f} ms; {ratios}")


def against_points():
    pilot, rng = load(), np.random.default_rng(0)
    posts = rng.uniform([1, -2], [4, 2], (10, 2))

    def corridor(count):
        x = np.tile(np.linspace(-1, 4, count // 2), 2)
        return np.column_stack([x, np.repeat([-0.6, 0.6], count // 2) + 0.2 * np.sin(2 * x)])

    def rings(count):
        angles = rng.uniform(0, 2 * np.pi, count)
        return posts[np.arange(count) % len(posts)] + 0.15 * np.column_stack([np.cos(angles), np.sin(angles)])

    for name, points in (("a winding corridor's walls", corridor), ("ten posts", rings)):
        medians = []
        for count in (100, 10_000):
            course = courses.Course(
                np.zeros(3), np.array([6.0, 0]), nmoe.Obstacles(points(count), np.full(count, 0.02))
            )
            result = drive(pilot, course, arrival=1.0)
            assert result.arrived and result.clearance > 0
            medians.append(1e3 * np.median(result.seconds[:, 1]))
        few, many = medians
        print(f"{name}: {few:.2f} ms with 100 points, {many:.2f} with 10,000; {many / few:.1f} times")


def for_an_hour():
    """One pilot, never reset, goes up an endless lane: thickets, and between them moving discs."""
    pilot, rng = load(), np.random.default_rng(0)
    thickets, plant = [courses.thicket(rng, 100).obstacles for _ in range(8)], Plant(pilot.problem, [0, 0, 1.57, 0, 0])
    legs, goal, began, world, least = 0, np.zeros(2), 0.0, None, np.inf
    for cycle in range(72_001):
        if world is None or np.linalg.norm(plant.state[:2] - goal) < 1:
            own = thickets[legs // 2 % len(thickets)] if legs % 2 else courses.crossing(rng, 8).obstacles
            kept = own.centers[:, 1] > (1 if legs % 2 else -3)
            origin, legs, began = np.add(goal, [0, 0 if legs % 2 else 6]), legs + 1, plant.time
            world, goal = (
                nmoe.Obstacles(own.centers[kept] + origin, own.radii[kept], own.velocities[kept]),
                np.add(goal, [0, 12]),
            )
        seen = seen_from(world.after(plant.time - began), plant.state[:2], 4.0)
        if abs(plant.state[3]) > 0.05:
            least = (np.linalg.norm(seen.centers - plant.state[:2], axis=1) - seen.radii - 0.267).min(initial=least)
        plant.step(pilot.step(plant.time, plant.state, goal, seen), 0.05)
        assert plant.time < began + 100, f"it is {pilot.status}: {pilot.reason}"
        if cycle % 12_000 == 0:
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
            print(
                f"{plant.time / 60:.0f} min: {plant.state[1]:.0f} m, least clearance {least:.3f} m, peak {peak:.1f} MB",
                flush=True,
            )


if __name__ == "__main__":
    {"ipopt": against_ipopt, "points": against_points, "hour": for_an_hour}[sys.argv[1]]()
