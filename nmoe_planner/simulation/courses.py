"""Courses to drive through, drawn at random."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from nmoe_planner.arrays import Array
from nmoe_planner.ocp import Obstacles

POST, PITCH = 0.075, 0.15  # metres: the radius of a thicket's posts, and the spacing of their lattice
WALL = 0.04  # metres: half the thickness of a wall
PASSABLE = 0.36  # metres: the radius of a disc that fits through every thicket


@dataclass(frozen=True, eq=False)
class Course:
    start: Array  # the position, and on a plane the yaw; the robot is at rest
    goal: Array  # the position, with or without a yaw
    obstacles: Obstacles  # at time zero
    guide: Array | None = None
    by_centers: bool = True  # an obstacle is in sight once its centre is, which suits only small ones; or else its edge


def crossing(rng: np.random.Generator, discs: int = 20) -> Course:
    """Sixteen metres through discs that start in a ten-metre square, and keep a velocity of up to 1 m/s."""
    centers, radii = rng.uniform(-5, 5, (discs, 2)), rng.uniform(0.2, 0.4, discs)
    angles, speeds = rng.uniform(-np.pi, np.pi, discs), rng.uniform(0, 1, (discs, 1))
    velocities = speeds * np.column_stack([np.cos(angles), np.sin(angles)])
    return Course(np.array([-8.0, 0, 0]), np.array([8.0, 0]), Obstacles(centers, radii, velocities))


def spheres(rng: np.random.Generator, count: int = 50) -> Course:
    """Sixteen metres at a height of two, through still spheres that fill a box ten long, six wide and four high."""
    centers, radii = rng.uniform([-5, -3, 0], [5, 3, 4], (count, 3)), rng.uniform(0.3, 0.8, count)
    return Course(np.array([-8.0, 0, 2]), np.array([8.0, 0, 2]), Obstacles(centers, radii))


def thicket(rng: np.random.Generator, posts: int = 150) -> Course:
    """Ten metres up a walled lane, through about this many posts that grow in clumps but leave a way."""
    shape, fine = (30, 64), 5
    for _ in range(200):
        growth = ndimage.gaussian_filter(rng.normal(size=(28, 30)), rng.uniform(0.4, 1.1), mode="wrap")
        taken = np.ones(shape, bool)
        taken[1:-1, 1:] = False
        taken[1:-1, -30:].flat[np.argsort(growth, axis=None)[:posts]] = True
        empty = np.ones((shape[0] * fine, shape[1] * fine), bool)
        empty[::fine, ::fine] = ~taken
        regions = ndimage.label(ndimage.distance_transform_edt(empty) * PITCH / fine > POST + PASSABLE)[0]
        if regions[15 * fine, 20 * fine] in regions[:, -1]:
            centers = (np.argwhere(taken) - [14.5, 20]) * PITCH
            return Course(
                np.array([0, 0, np.pi / 2]), np.array([0.0, 10]), Obstacles(centers, np.full(len(centers), POST))
            )
        posts = int(0.98 * posts)
    raise ValueError("no thicket of so many posts leaves a way through: ask for fewer")


def door(rng: np.random.Generator, width: float = 0.8) -> Course:
    """From a random pose on one side of a long wall, through its door, to a random place on the other."""
    side = width / 2 + WALL
    posts = np.vstack([wall([0, sign * side], [0, sign * 6]) for sign in (-1, 1)])
    start, goal = rng.uniform([-4, -2, -np.pi], [-1, 2, np.pi]), rng.uniform([2, -2], [4, 2])
    return Course(start, goal, Obstacles(posts, np.full(len(posts), WALL)))


def wall(*corners: ArrayLike) -> Array:
    """The centres of discs of radius WALL that overlap along a line."""
    lines = pairwise(np.array(corners, float))
    return np.vstack([np.linspace(*ends, int(np.linalg.norm(ends[1] - ends[0]) / WALL / 1.5) + 2) for ends in lines])
