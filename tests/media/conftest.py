from pathlib import Path

import numpy as np
import pytest
from known_files import Files


@pytest.fixture(scope="session")
def files():
    return Files()


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def format_samples():
    folder = Path(__file__).resolve().parents[3] / "shared" / "data" / "formats"
    if not folder.is_dir():
        pytest.skip("The sample files in ../shared/data/formats are not here.")
    return folder
