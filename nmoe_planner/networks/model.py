"""A trained predictor, with all that is needed to use it."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from nmoe_planner.networks.coding import Domain
from nmoe_planner.networks.mixture import MixtureOfExperts
from nmoe_planner.networks.storage import read_model, write_model
from nmoe_planner.ocp.fingerprint import Fingerprint
from nmoe_planner.ocp.scales import Scales

KIND = "mixture of experts"


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    network: MixtureOfExperts
    fingerprint: Fingerprint
    knots: int
    scales: Scales
    domain: Domain
    training: dict[str, Any] = field(default_factory=dict)  # how it was made and how it validated

    @property
    def problem_name(self) -> str:
        return self.fingerprint["name"]

    def __repr__(self) -> str:
        return f"<Model of {self.problem_name}: {self.network.size} experts, {self.knots} knots>"

    def save(self, path: str | Path) -> None:
        settings, tensors = self.network.stored()
        header: dict[str, Any] = {
            "kind": KIND,
            "network": settings,
            "fingerprint": self.fingerprint,
            "training": self.training,
        }
        header |= {"knots": self.knots, "scales": self.scales.stored(), "reach": self.domain.reach}
        write_model(path, header, {**tensors, "low": self.domain.low, "high": self.domain.high})

    @classmethod
    def load(cls, path: str | Path) -> Model:
        header, tensors = read_model(path)
        if header.get("kind") != KIND:
            raise ValueError(f"{path} holds a model of kind {header.get('kind')!r}, but a planner needs a {KIND}")
        try:
            network = MixtureOfExperts.restored(header["network"], tensors)
            domain = Domain(tensors["low"], tensors["high"], header["reach"])
            scales = Scales.restored(header["scales"])
            return cls(network, header["fingerprint"], header["knots"], scales, domain, header["training"])
        except (KeyError, IndexError) as error:
            raise ValueError(f"the model file {path} is damaged: it lacks {error}") from None
