"""Six real jobs and 29 known failures of retimers, each through the `v3` command, with their stated tolerances."""

import pytest


@pytest.fixture(autouse=True)
def working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("OCIO", raising=False)
