from functools import cache

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def planners():
    """A shipped planner by name, loaded once."""
    from nmoe_planner import Planner

    return cache(Planner.load)
