"""How each shipped model is made. `nmoe recipe NAME` follows these."""

from typing import Any

# The keywords of each step. Every step is seeded, with seed 0.
RECIPES: dict[str, dict[str, dict[str, Any]]] = {
    "pendulum": {"generate": {"samples": 12_000}, "train": {"experts": 6, "width": 48, "steps": 12_000}},
    "vehicle": {"generate": {"samples": 120_000}, "train": {"experts": 16, "steps": 30_000}},
    "mirror": {"train_policy": {"width": 1}},
    "brachistochrone": {
        "fit_exact": {"samples": 20_000},
        "train": {"experts": 1, "predictor": "transformer", "steps": 8000},
    },
    "point_mass": {
        "generate": {"samples": 60_000},
        "train": {"experts": 2, "predictor": "transformer", "margin": 0.01, "steps": 24_000},
    },
    "drone1": {
        "generate": {"samples": 30_000},
        "train": {"experts": 6, "width": 96, "components": 48, "steps": 30_000},
    },
    "drone2": {
        "generate": {"samples": 80_000},
        "train": {"experts": 10, "width": 128, "components": 48, "steps": 40_000},
    },
    "rover": {"generate": {"samples": 24_000}, "train": {"experts": 10, "width": 64, "steps": 12_000}},
    "car": {"generate": {"samples": 8000}, "train": {"experts": 10, "width": 48, "steps": 6000}},
    "drone": {"generate": {"samples": 8000}, "train": {"experts": 6, "width": 48, "steps": 6000}},
}
