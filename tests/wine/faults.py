"""A pytest plugin that scripts/test-wine.sh loads: it skips the tests that fail only through a fault of Wine's.

One more fault is worked around rather than skipped: see polling.py.
"""

import pytest

# Each fault, with the tests that meet it.
FAULTS = {
    "it cannot give another process's name, so no editor is ever known to have ended": [
        "tests/tree/test_editors.py::test_copies_older_than_the_last_save_hold_nothing",
    ],
    "it gives a folder's last change as the time when it was made": [
        "tests/tree/test_keys.py::test_the_spool_the_undo_and_the_trash_follow_a_renamed_theme",
    ],
}
_NO_DLL = "it has no bcryptprimitives.dll, which pydantic and cryptography need"
# Those that keep a whole file from being imported.
IMPORT_FAULTS = {
    _NO_DLL: [
        "tests/compatibility/test_interface.py",
        "tests/engines/test_acp.py",
        "tests/mcp/test_server.py",
        "tests/operations/test_documents.py",
    ],
}


class _SkippedModule(pytest.Module):
    fault = ""

    def collect(self):
        pytest.skip(f"Wine: {self.fault}", allow_module_level=True)


def pytest_pycollect_makemodule(module_path, parent):
    for fault, files in IMPORT_FAULTS.items():
        if module_path.relative_to(parent.config.rootpath).as_posix() in files:
            module = _SkippedModule.from_parent(parent, path=module_path)
            module.fault = fault
            return module
    return None


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    try:
        return (yield)
    except ImportError as error:
        if "_pydantic_core" not in str(error):
            raise
        pytest.skip(f"Wine: {_NO_DLL}")


def pytest_collection_modifyitems(items):
    for item in items:
        for fault, tests in FAULTS.items():
            if item.nodeid.partition("[")[0] in tests:
                item.add_marker(pytest.mark.skip(reason=f"Wine: {fault}"))
