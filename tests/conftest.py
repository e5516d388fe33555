import os
from pathlib import Path

import pytest
from hypothesis import settings

# Tests run side by side, where a thread that spins as it waits takes another test's core.
# The libraries read these as they load.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OMP_WAIT_POLICY", "passive")  # LightGBM sets its own number of threads
os.environ.setdefault("OPENBLAS_NUM_THREADS", "2")  # with one, large fits would skip our pool
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")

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
