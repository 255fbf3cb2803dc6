"""A trajectory as the control law reads it: cubic pieces of the state and of the feed-forward."""

from math import ceil

import numpy as np

from nmoe_planner.arrays import Array
from nmoe_planner.control.kernels import SAMPLES
from nmoe_planner.trajectory import Trajectory

FRACTIONS = np.linspace(0, 1, SAMPLES)
FINE_PIECES = 256  # at least, for a trajectory whose degree is too high for cubics to be exact


def moving_pieces(trajectory: Trajectory, period: float, final_control: Array) -> Array:
    """One row a piece: its start, its length, and its samples of the state and the feed-forward.

    A command is held for `period`, so the feed-forward is the mean control over the period ahead. That delivers the
    planned impulse wherever the control jumps between two ticks.
    """
    breaks = trajectory.breaks
    if max(trajectory.state_points.shape[1], trajectory.control_points.shape[1] + 1) > SAMPLES:
        segments = len(breaks) - 1
        places = np.linspace(0, segments, segments * ceil(FINE_PIECES / segments) + 1)
        breaks = np.interp(places, np.arange(segments + 1), breaks)
    edges = np.unique(np.concatenate([breaks, np.maximum(trajectory.breaks - period, 0)]))
    begins, lengths = edges[:-1, None], (edges[1:] - edges[:-1])[:, None]
    times = begins + lengths * FRACTIONS
    now, later = _impulse(trajectory).control(np.stack([times, times + period]))
    beyond = np.maximum(times + period - trajectory.duration, 0)[..., None] * final_control
    samples = np.concatenate([trajectory.state(times), (later - now + beyond) / period], axis=2)
    return np.concatenate([begins, lengths, samples.reshape(len(times), SAMPLES * samples.shape[2])], axis=1)


def resting_piece(begin: float, point: Array) -> Array:
    """The piece that keeps one state and control from `begin` on."""
    return np.concatenate([[begin, 1.0], *[point] * SAMPLES])[None]


def _impulse(trajectory: Trajectory) -> Trajectory:
    """The same trajectory with the integral of its control in place of the control."""
    breaks, points = trajectory.breaks, trajectory.control_points
    segments, order, size = points.shape
    # The control points of a Bernstein polynomial's integral are the running sums of its own.
    shares = points * ((breaks[1:] - breaks[:-1]) / order)[:, None, None]
    sums = np.concatenate([np.zeros((segments, 1, size)), shares], axis=1).reshape(-1, size).cumsum(axis=0)
    return Trajectory(breaks, trajectory.state_points, sums.reshape(segments, order + 1, size))
