import os

import pytest
from hypothesis import HealthCheck, settings

from tests.kit.harness import Harness, engines_in_process

# Seeded, so that a run is the same everywhere. HYPOTHESIS_PROFILE=long searches at random, and for longer.
_COMMON = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("quick", max_examples=60, derandomize=True, **_COMMON)
settings.register_profile("long", max_examples=1500, **_COMMON)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))


@pytest.fixture(autouse=True, scope="session")
def scripted_engines():
    with engines_in_process():
        yield


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """No test reads or writes the folders of the person who runs it."""
    folder = tmp_path_factory.mktemp("h").resolve()
    for name in list(os.environ):
        if name.startswith(("HARNESSD_", "XDG_", "DBUS_")) or name in ("NOTIFY_SOCKET", "JOURNAL_STREAM", "NO_COLOR"):
            monkeypatch.delenv(name)
    for name in ("HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA"):
        monkeypatch.setenv(name, str(folder))
    for name in ("WIN_PD_OVERRIDE_APPDATA", "WIN_PD_OVERRIDE_LOCAL_APPDATA"):
        monkeypatch.setenv(name, str(folder))
    monkeypatch.setenv("HARNESSD_DEBUG", "1")
    return folder


@pytest.fixture
def harness(tmp_path):
    with Harness(tmp_path) as made:
        yield made
