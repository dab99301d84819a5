"""A pytest plugin that scripts/test-wine.sh loads: it skips the tests that fail only through a fault of Wine's."""

from fnmatch import fnmatchcase

import pytest

# Each fault, with the tests that meet it.
FAULTS = {}


def pytest_collection_modifyitems(items):
    for item in items:
        for fault, patterns in FAULTS.items():
            if any(fnmatchcase(item.nodeid, f"tests/{pattern}*") for pattern in patterns):
                item.add_marker(pytest.mark.skip(reason=f"Wine: {fault}"))
