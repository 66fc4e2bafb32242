import os

import pytest
from hypothesis import settings

from tankppo.store.catalogue import Store

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Every test has an empty store, in a path with a space, and none of the caller's server settings."""
    for name in list(os.environ):
        if name.startswith(("BOT_", "TEAM_", "SERVER_", "CONTROLLER_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("TANKPPO_HOME", str(tmp_path / "my home"))
    return tmp_path / "my home"


@pytest.fixture
def store(home):
    return Store(home)
