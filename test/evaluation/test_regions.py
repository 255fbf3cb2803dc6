import numpy as np

from nmoe_planner.evaluation.regions import crowded_regions

VALUES = np.random.default_rng(0).uniform(-1, 1, (400, 2))
INPUTS = [{"a": a, "b": b, "fixed": 0.0} for a, b in VALUES]


def test_misses_in_one_band_name_that_input_and_band():
    missed = (VALUES[:, 1] > 0.2) & (VALUES[:, 1] < 0.4)
    (region,) = crowded_regions(INPUTS, missed)
    assert (region.column, region.misses) == ("b", missed.sum())
    assert 0.2 < region.low < 0.22 and 0.38 < region.high < 0.4


def test_misses_at_both_ends_are_one_region():
    missed = np.abs(VALUES[:, 0]) > 0.9
    (region,) = crowded_regions(INPUTS, missed)
    assert str(region).startswith(f"{missed.sum()} have a up to -0.9")


def test_evenly_spread_misses_seldom_name_a_region():
    rng = np.random.default_rng(1)
    assert sum(bool(crowded_regions(INPUTS, rng.uniform(size=400) < 0.05)) for _ in range(100)) <= 8
