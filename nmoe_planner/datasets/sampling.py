"""The requests of a dataset, in the frame in which they are learned."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from nmoe_planner.arrays import Array
from nmoe_planner.ocp import Problem
from nmoe_planner.ocp.frames import canonical
from nmoe_planner.ocp.requests import RequestReader, draw_requests

ABSENCE = 0.06  # the share of obstacles left out, so that having fewer is an ordinary request
CLOSE_SHARE, CLOSEST = 0.1, 1e-3  # the share of starts moved towards the goal, and the least of their distance left
NEARNESS = 0.15  # an aimed sample lies up to this share of the way from its aim to an ordinary draw


class RequestSource:
    def __init__(self, problem: Problem, seed: int, near: Sequence[Mapping[str, Any]] = ()) -> None:
        self._problem, self._seed, self._formulation = problem, seed, problem.formulation
        self._reader, self._canonical = RequestReader(self._formulation), canonical(self._formulation)
        self.aims = self._moved(self._read(near)) if near else None

    def draw(self, first: int, count: int) -> Array:
        """The requests numbered from `first`, which depend on nothing but that, their count and the seed."""
        rng = np.random.default_rng([self._seed, first])
        requests = self._read(draw_requests(self._problem, count, rng))
        self._slots(requests)[rng.uniform(size=(count, self._formulation.slots)) < ABSENCE] = 0
        requests = self._moved(requests)
        self._close_in(requests, rng)
        if self.aims is None:
            return requests
        aims = self.aims[rng.integers(len(self.aims), size=count)]
        shares = np.repeat(rng.uniform(0, NEARNESS, (count, 1)), requests.shape[1], axis=1)
        self._slots(shares)[(self._slots(aims)[..., -1] * self._slots(requests)[..., -1]) == 0] = 0
        for mask in ("started", "wanted"):
            shares[:, self._formulation.request[mask]] = 0
        return self._moved(aims + shares * (requests - aims))

    def _close_in(self, requests: Array, rng: np.random.Generator) -> None:
        """Move some starts close to their goals: uniform draws never land there, and robots often do."""
        layout, states = self._formulation.request, self._formulation.states
        start, goal, wanted = (requests[:, layout[part]] for part in ("start", "goal", "wanted"))
        low, high = np.array([state.start or (np.inf, -np.inf) for state in states]).T
        within = ((low <= goal) & (goal <= high) | (wanted == 0)).all(axis=1)
        chosen = within & (rng.uniform(size=len(requests)) < CLOSE_SHARE)
        exponents = rng.uniform(size=(len(requests), 1)) * rng.uniform(0.5, 1, start.shape)
        start += chosen[:, None] * wanted * (goal - start) * (1 - CLOSEST**exponents)
        self._slots(requests)[chosen] = 0

    def _read(self, requests: Sequence[Mapping[str, Any]]) -> Array:
        return np.array([self._reader.read(**request) for request in requests])

    def _slots(self, requests: Array) -> Array:
        """A view with one row an obstacle, for each request."""
        shape = len(requests), self._formulation.slots, self._formulation.slot_size
        return requests[:, self._formulation.request["obstacles"]].reshape(shape)

    def _moved(self, requests: Array) -> Array:
        return np.ascontiguousarray(self._canonical(requests.T, np.inf)[0].full().T)


class GivenRequests:
    """A caller's own requests, exactly as given: no symmetry moves them, and no obstacle is left out."""

    def __init__(self, problem: Problem, requests: Sequence[Mapping[str, Any]]) -> None:
        reader = RequestReader(problem.formulation)
        self._requests = np.array([reader.read(**request) for request in requests])

    def draw(self, first: int, count: int) -> Array:
        return self._requests[first : first + count]


Source = RequestSource | GivenRequests
