import gc
import os
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from harnessd.trash import store
from tests.kit.harness import Harness, engines_in_process

# Seeded, so that a run is the same everywhere. HYPOTHESIS_PROFILE=long searches at random, and for longer.
_COMMON = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("quick", max_examples=60, derandomize=True, **_COMMON)
settings.register_profile("long", max_examples=1500, **_COMMON)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))


@pytest.hookimpl(wrapper=True, optionalhook=True)
def pytest_xdist_auto_num_workers():
    # One more than there are cores, since some tests wait for a daemon.
    return (yield) + 1


def pytest_collection_finish():
    # What is imported by now lives to the end, so no collection need walk it again.
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(autouse=True, scope="session")
def scripted_engines():
    with engines_in_process():
        yield


@pytest.fixture(autouse=True)
def no_waiting_for_the_disk(request, monkeypatch):
    """No syncs in this process, and no pause before a second look at a new trash, unless the disk is the subject."""
    if request.path.parent.name != "disk" and not request.node.get_closest_marker("heavy"):
        monkeypatch.setattr(os, "fsync", lambda descriptor: None)
        monkeypatch.setattr(store, "_SECOND_LOOK_SECONDS", 0)


@pytest.fixture
def tmp_path(request):
    """Kept only when the test fails. A pass lists each folder above its note, and pytest's own are deep and crowded."""
    folder, failures = Path(tempfile.mkdtemp(prefix="harnessd-test-")).resolve(), request.session.testsfailed
    yield folder
    if request.session.testsfailed == failures:
        shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture(autouse=True)
def home(monkeypatch):
    """No test reads or writes the folders of the person who runs it."""
    scratch = tempfile.TemporaryDirectory(prefix="", ignore_cleanup_errors=True)
    folder = Path(scratch.name).resolve()
    for name in list(os.environ):
        if name.startswith(("HARNESSD_", "XDG_", "DBUS_")) or name in ("NOTIFY_SOCKET", "JOURNAL_STREAM", "NO_COLOR"):
            monkeypatch.delenv(name)
    for name in ("HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA"):
        monkeypatch.setenv(name, str(folder))
    for name in ("WIN_PD_OVERRIDE_APPDATA", "WIN_PD_OVERRIDE_LOCAL_APPDATA"):
        monkeypatch.setenv(name, str(folder))
    monkeypatch.setenv("HARNESSD_DEBUG", "1")
    # Nor does any ask that person's model servers.
    monkeypatch.setenv("HARNESSD_SERVERS", "")
    with scratch:
        yield folder


@pytest.fixture
def harness(tmp_path):
    with Harness(tmp_path) as made:
        yield made
