"""How close a simulated point came to the obstacles."""

import numpy as np

from nmoe_planner.arrays import Array
from nmoe_planner.ocp import Obstacles


def least_clearance(times: Array, positions: Array, obstacles: Obstacles) -> float:
    """Negative inside one. It is taken along the chords between ticks, so that no thin obstacle slips through."""
    if not obstacles:
        return np.inf
    seen = positions - obstacles.centers[:, None] - obstacles.velocities[:, None] * times[:, None]
    chords = np.diff(seen, axis=1, append=seen[:, -1:])
    with np.errstate(all="ignore"):  # a chord may have no length, and a simulation may diverge
        along = -np.einsum("kti,kti->kt", seen, chords) / np.einsum("kti,kti->kt", chords, chords)
        nearest = seen + np.fmin(np.fmax(along, 0), 1)[..., None] * chords
        clearances = np.sqrt(np.einsum("kti,kti->kt", nearest, nearest)) - obstacles.radii[:, None]
    return float(np.fmin.reduce(clearances, axis=None, initial=np.inf))
