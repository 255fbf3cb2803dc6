"""A dataset on disk: a manifest, and shards that are only ever added, each whole or not at all."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import safetensors
import safetensors.numpy

from nmoe_planner.arrays import Array
from nmoe_planner.files import write_atomically

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
ESSENTIALS = ("fingerprint", "samples", "knots", "scales")  # of a manifest


class Shard(NamedTuple):
    """Samples that were solved, or improved, together. One that has no solution has an infinite cost."""

    numbers: Array
    requests: Array
    solutions: Array
    costs: Array


class Store:
    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder).expanduser()

    def is_empty(self) -> bool:
        if self.folder.is_file():
            raise ValueError(f"{self.folder} is a file, but a dataset needs a folder")
        return not any(self.folder.glob("[!.]*"))

    def read_manifest(self) -> dict[str, Any]:
        path = self.folder / MANIFEST
        if not path.is_file():
            raise ValueError(f"{self.folder} is not a dataset: it has no {MANIFEST}")
        try:
            manifest = dict(json.loads(path.read_bytes()))
        except (ValueError, TypeError) as error:
            raise ValueError(f"{path} is damaged: {error}") from None
        if manifest.get("format") != FORMAT_VERSION:
            raise ValueError(f"{path} has format {manifest.get('format')}, but this release reads {FORMAT_VERSION}")
        if missing := [key for key in ESSENTIALS if key not in manifest]:
            raise ValueError(f"{path} is damaged: it lacks {', '.join(missing)}")
        return manifest

    def write_manifest(self, manifest: dict[str, Any]) -> None:
        write_atomically(self.folder / MANIFEST, json.dumps({"format": FORMAT_VERSION, **manifest}).encode())

    def read(self, name: str) -> Shard | None:
        """None if the shard is missing, cut off or some other file."""
        try:
            tensors = safetensors.numpy.load_file(self.folder / f"{name}.safetensors")
        except (FileNotFoundError, safetensors.SafetensorError):
            return None
        return Shard(**tensors) if tensors.keys() == set(Shard._fields) else None

    def write(self, name: str, shard: Shard) -> None:
        write_atomically(self.folder / f"{name}.safetensors", safetensors.numpy.save(shard._asdict()))
