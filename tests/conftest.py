import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings

# A background job ignores Ctrl-C, and so would the processes that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

# The engine answers a shortcut's exception with plain fits, which would hide a broken shortcut.
os.environ["FOLDWISE_STRICT"] = "1"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    """The folder of public data files beside the checkout."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data files are not beside this checkout")
    return folder


@pytest.fixture
def imblearn():
    """imbalanced-learn, which lags behind scikit-learn's newest release."""
    return pytest.importorskip("imblearn", exc_type=ImportError)
