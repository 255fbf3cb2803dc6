"""A trained predictor, with all that is needed to use it."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from nmoe_planner.networks.coding import Domain
from nmoe_planner.networks.lookup import Lookup
from nmoe_planner.networks.mixture import MixtureOfExperts
from nmoe_planner.networks.storage import read_model, write_model
from nmoe_planner.networks.transformer import Transformer
from nmoe_planner.ocp.fingerprint import Fingerprint
from nmoe_planner.ocp.scales import Scales

Network = MixtureOfExperts | Transformer | Lookup  # each gives the `graphs` of a gate and a prediction, and `weights`
KINDS: dict[str, type[Network]] = {each.kind: each for each in (MixtureOfExperts, Transformer, Lookup)}


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    network: Network
    fingerprint: Fingerprint
    knots: int
    scales: Scales
    domain: Domain
    training: dict[str, Any] = field(default_factory=dict)  # how it was made and how it validated

    @property
    def problem_name(self) -> str:
        return self.fingerprint["name"]

    def __repr__(self) -> str:
        return f"<Model of {self.problem_name}: {self.network.summary}, {self.knots} knots>"

    def save(self, path: str | Path) -> None:
        settings, tensors = self.network.stored()
        header: dict[str, Any] = {
            "kind": self.network.kind,
            "network": settings,
            "fingerprint": self.fingerprint,
            "training": self.training,
        }
        header |= {"knots": self.knots, "scales": self.scales.stored(), "reach": self.domain.reach}
        write_model(path, header, {**tensors, "low": self.domain.low, "high": self.domain.high})

    @classmethod
    def load(cls, path: str | Path) -> Model:
        header, tensors = read_model(path)
        if str(header.get("kind")) not in KINDS:
            needed = " or ".join(KINDS)
            raise ValueError(f"{path} holds a model of kind {header.get('kind')!r}, but a planner needs a {needed}")
        try:
            network = KINDS[header["kind"]].restored(header["network"], tensors)
            domain = Domain(tensors["low"], tensors["high"], header["reach"])
            scales = Scales.restored(header["scales"])
            return cls(network, header["fingerprint"], header["knots"], scales, domain, header["training"])
        except (KeyError, IndexError) as error:
            raise ValueError(f"the model file {path} is damaged: it lacks {error}") from None
