"""A plan by Bernstein collocation, held to the same certificate as any other."""

from dataclasses import dataclass, replace
from math import ceil, inf, log2
from typing import ClassVar

import casadi as ca
import numpy as np

from nmoe_planner.arrays import Array
from nmoe_planner.ocp import Formulation, Obstacles
from nmoe_planner.ocp.scales import Scales, measure_scales
from nmoe_planner.ocp.tolerances import size_vector
from nmoe_planner.planning.certificate import Certificate, certificate_kernels, certifier, read_certificate
from nmoe_planner.planning.crowd import MAX_SEATS
from nmoe_planner.planning.plan import Candidate, Plan, Status
from nmoe_planner.planning.screening import explain, screen
from nmoe_planner.solvers.collocation import Collocation, collocate
from nmoe_planner.solvers.newton import CONVERGED
from nmoe_planner.trajectory import Trajectory, bernstein

LEAST_PIECES = 64  # the certificate simulates in a few steps a piece, so long segments are halved until there are these
MEASURED_TIMES = 100


@dataclass(frozen=True)
class CollocationRecord:
    tried: tuple[Candidate, ...] = ()
    checks: Certificate = Certificate(())  # noqa: RUF009 (it is frozen)
    fast: ClassVar[bool] = False

    def trajectory(self) -> Trajectory:
        assert self.tried[0].trajectory
        return self.tried[0].trajectory

    def certificate(self) -> Certificate:
        return self.checks

    def candidates(self) -> tuple[Candidate, ...]:
        return self.tried


def collocated_plan(
    formulation: Formulation,
    scheme: Collocation,
    request: Array,
    obstacles: Obstacles,
    guess: Trajectory,
    scales: Scales,
) -> Plan:
    """Every obstacle gets a slot. Nothing is compiled."""
    if len(obstacles) > MAX_SEATS:
        raise ValueError(f"collocation takes up to {MAX_SEATS} obstacles, not {len(obstacles)}: use plan")
    request = np.append(request[: formulation.request["obstacles"].start], obstacles.table)
    formulation = replace(formulation, slots=len(obstacles))
    sizes = size_vector(formulation, scales, request)
    in_bounds, _, excesses = screen(formulation)(request, sizes)
    if not in_bounds:
        status, message = explain(formulation, excesses.full().ravel(), np.arange(len(obstacles)))
        return Plan(formulation, request, obstacles, CollocationRecord(), status=status, message=message)

    found, (ended, iterations, cost, _) = collocate(formulation, scheme, guess, request, sizes)
    times = np.linspace(0, found.duration, MEASURED_TIMES)
    scales = measure_scales(formulation, scales, times[-1:], found.state(times), found.control(times))
    certificate = certify(formulation, found, cost, request, size_vector(formulation, scales, request))
    cause = "".join(f"; {failure}" for failure in certificate.failures[:1])
    if ended != CONVERGED:
        status, outcome = Status.INFEASIBLE, "did not converge"
        message = f"collocation did not converge{cause}. Give a guess, such as plan's answer, or more segments"
    elif not certificate.ok:
        status, outcome = Status.REFUSED, f"refused: {certificate.failures[0]}"
        message = f"the solution did not pass the certificate{cause}. Try more segments"
    else:
        status, outcome, message = Status.CERTIFIED, "chosen", "certified"
    solved, cost = (found, float(cost)) if ended == CONVERGED else (None, inf)
    candidate = Candidate("collocation", None, guess, solved, cost, int(iterations), outcome)
    record = CollocationRecord((candidate,), certificate)
    cost, duration = (cost, found.duration) if status is Status.CERTIFIED else (inf, inf)
    return Plan(formulation, request, obstacles, record, cost, duration, status, message)


def certify(formulation: Formulation, trajectory: Trajectory, cost: float, request: Array, sizes: Array) -> Certificate:
    """The certificate of a trajectory of any degrees and breakpoints."""
    breaks, points = trajectory.breaks, [trajectory.state_points, trajectory.control_points]
    for _ in range(ceil(log2(LEAST_PIECES / len(points[0])))):
        breaks = np.interp(np.arange(2 * len(breaks) - 1) / 2, range(len(breaks)), breaks)
        halves = [ca.horzcat(*bernstein.halves(each.shape[1] - 1)).full().T for each in points]
        points = [(split @ each).reshape(-1, *each.shape[1:]) for split, each in zip(halves, points, strict=True)]
    degrees = points[0].shape[1] - 1, points[1].shape[1] - 1
    kernels = {kernel.name(): kernel for kernel in certificate_kernels(formulation, degrees)}
    curve = np.concatenate([breaks, *(each.ravel() for each in points)])
    _, checks = certifier(formulation, kernels, degrees, len(breaks) - 1)(curve, cost, request, sizes)
    return read_certificate(formulation, checks.full().ravel())
