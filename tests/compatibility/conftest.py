import pytest

from tests.compatibility.release import Release, ReleaseProcess


@pytest.fixture(scope="session")
def release_process(tmp_path_factory):
    release = ReleaseProcess(tmp_path_factory.mktemp("release").resolve())
    with release.process:
        yield release


@pytest.fixture
def release(release_process, harness):
    return Release(release_process, harness)
