"""A robot's shape, as the discs that cover it."""

from __future__ import annotations

from dataclasses import dataclass
from math import ceil

import casadi as ca
import numpy as np
from numpy.typing import ArrayLike

from nmoe_planner.arrays import Array, finite_array
from nmoe_planner.ocp.formulation import Formulation

MAX_DISCS = 6
SLENDER = 0.65  # of a footprint's width: the length that one disc covers, which then juts out by a sixth of its radius


@dataclass(frozen=True, eq=False)
class Body:
    """Discs of one radius. Their centres lie at `offsets`, ahead and to the left; with none, one is on the position."""

    radius: float
    offsets: Array

    @classmethod
    def round(cls, radius: float) -> Body:
        return cls(radius, np.zeros((0, 2)))

    @classmethod
    def covering(cls, footprint: ArrayLike) -> Body:
        """A row of discs along the longer side of a polygon's bounding box, which they cover."""
        corners = finite_array("footprint", footprint)
        if corners.ndim != 2 or corners.shape[1] != 2 or len(corners) < 3 or not np.ptp(corners, axis=0).all():
            raise ValueError(f"footprint must be three or more [ahead, left] corners round an area: {footprint!r:.80}")
        low, sides = corners.min(axis=0), np.ptp(corners, axis=0)
        counts = np.ones(2)
        counts[sides.argmax()] = count = min(ceil(sides.max() / (SLENDER * sides.min())), MAX_DISCS)
        places = np.where(counts > 1, np.arange(count)[:, None], 0) + 0.5
        return cls(float(np.linalg.norm(sides / counts) / 2), low + places * sides / counts)

    @property
    def discs(self) -> int:
        return max(len(self.offsets), 1)

    @property
    def extent(self) -> float:
        """How far it reaches from the position."""
        return self.radius + float(np.linalg.norm(self.offsets, axis=1).max(initial=0))


def disc_centers(formulation: Formulation, body: Body) -> ca.Function:
    """(x, p, offsets) -> each disc's centre, one a column. The offsets are the body's, flat and with a spare entry."""
    if formulation.position is None:
        raise ValueError(f"{formulation.name} declares no pose, so it has no place for a body")
    (x, p), offsets = formulation.position.sx_in(), ca.SX.sym("offsets", body.offsets.size + 1)
    centers = formulation.position(x, p)
    if body.offsets.size:
        if formulation.heading is None or formulation.dimension != 2:
            raise ValueError(f"a footprint needs a heading on a plane, which {formulation.name} lacks: give a radius")
        cos, sin = ca.cos(formulation.heading(x, p)), ca.sin(formulation.heading(x, p))
        centers += ca.blockcat(cos, -sin, sin, cos) @ ca.reshape(offsets[:-1], 2, -1)
    return ca.Function("centers", [x, p, offsets], [ca.densify(centers)])


def flat_offsets(body: Body) -> Array:
    return np.append(body.offsets, 0)  # an input of no size would make C that compilers refuse
