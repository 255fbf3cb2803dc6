"""Safetensors files with a described, versioned header: the container of every model."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from nmoe_planner.arrays import Array
from nmoe_planner.files import write_atomically

FORMAT_VERSION = 1
HEADER = "nmoe_planner"


def write_model(path: str | Path, header: Mapping[str, Any], tensors: Mapping[str, Array]) -> None:
    metadata = {HEADER: json.dumps({"format": FORMAT_VERSION, **header})}
    contiguous = {name: np.ascontiguousarray(tensor) for name, tensor in tensors.items()}
    write_atomically(Path(path).expanduser(), safetensors.numpy.save(contiguous, metadata))


def read_model(path: str | Path) -> tuple[dict[str, Any], dict[str, Array]]:
    """A model file's header and tensors. Raises ValueError, naming the cause, if it is not a whole model."""
    path = Path(path).expanduser()
    if not path.is_file():
        raise ValueError(f"there is no model file {path}")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            text = (file.metadata() or {}).get(HEADER)
            if text is None:
                raise ValueError(f"{path} holds tensors, but is not a model of nmoe_planner")
            header, tensors = json.loads(text), {name: file.get_tensor(name) for name in list(file.keys())}
    except (safetensors.SafetensorError, json.JSONDecodeError) as error:
        raise ValueError(f"the model file {path} is cut off, damaged or of another kind ({error})") from None
    if not isinstance(header, dict) or "format" not in header:
        raise ValueError(f"the model file {path} is damaged: its header states no format")
    if header["format"] != FORMAT_VERSION:
        raise ValueError(f"{path} has format {header['format']}, newer than {FORMAT_VERSION}: upgrade nmoe_planner")
    if spoiled := [name for name, tensor in tensors.items() if not np.isfinite(tensor).all()]:
        raise ValueError(f"the model file {path} is damaged: {spoiled[0]} holds NaN or infinity")
    return header, tensors
