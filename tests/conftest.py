import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40)
settings.load_profile("seeded")

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="session")
def outside_data():
    """The folder of reference data that the project may not ship: NIST, R's results, markets."""
    folder = Path(os.environ.get("BIASVAR_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("the outside reference data is absent; set BIASVAR_DATA")
    return folder


@pytest.fixture(scope="session")
def demo_data():
    return ROOT / "src" / "biasvar" / "data"
