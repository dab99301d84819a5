import pytest

from tests.kit.web import served


@pytest.fixture
def site(harness):
    with served(harness) as visitor:
        yield visitor
