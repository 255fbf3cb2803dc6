"""Infinite-horizon LQR for whatever part of a linear system can be controlled."""

from dataclasses import dataclass

import numpy as np

from nmoe_planner.arrays import Array

NEGLIGIBLE = 1e-5  # a coupling or decay rate, in scales per typical duration, that counts as none
LEAST_WEIGHT = 1e-8  # of the largest weight: added to every state's, since LQR needs to see each drifting mode


@dataclass(frozen=True, eq=False)
class Regulator:
    gain: Array  # (controls, states)
    cost: Array  # (states, states): the cost to go
    unreached: Array  # (states, states): projects on to what the controls cannot move
    stabilizing: bool  # all of that decays by itself


def design_regulator(a: Array, b: Array, q: Array, r: Array, step: float) -> Regulator:
    """For x' = a x + b u and the running cost x q x + u r u, with u held over each `step`."""
    import control  # it takes a second, which a program that only plans should not pay

    basis = _controllable_basis(a, b)
    (n, m), rank = b.shape, basis.shape[1]
    unreached = np.eye(n) - basis @ basis.T
    decay = np.linalg.eigvals(unreached @ a @ unreached - basis @ basis.T).real.max()
    gain, cost = np.zeros((m, 0)), np.zeros((0, 0))
    if rank:
        held = control.ss(basis.T @ a @ basis, basis.T @ b, np.eye(rank), 0).sample(step)
        seen = basis.T @ q @ basis + LEAST_WEIGHT * max(q.max(), r.max()) * np.eye(rank)
        gain, cost, _ = control.dlqr(held.A, held.B, step * (seen + seen.T) / 2, step * r, method="scipy")
    return Regulator(gain @ basis.T, basis @ cost @ basis.T, unreached, bool(decay < -NEGLIGIBLE))


def _controllable_basis(a: Array, b: Array) -> Array:
    """Orthonormal columns, found block by block: the powers in a controllability matrix would swamp each other."""
    basis, reached = np.zeros((len(a), 0)), b
    while reached.size and basis.shape[1] < len(a):
        directions, strengths, _ = np.linalg.svd(reached - basis @ (basis.T @ reached), full_matrices=False)
        new = directions[:, strengths > NEGLIGIBLE]
        basis, reached = np.hstack([basis, new]), a @ new
    return basis
