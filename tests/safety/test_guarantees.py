"""docs/guarantees.md may not outlive the tests that it names."""

import re
from pathlib import Path

TESTS = Path(__file__).parents[1]
PAGE = (TESTS.parent / "docs/guarantees.md").read_text("utf-8")


def missing_tests(page):
    def exists(name):
        path, _, function = name.partition("::")
        return (TESTS / path).is_file() and f"\ndef {function}(" in (TESTS / path).read_text("utf-8")

    return [name for name in re.findall(r"`([^`\s]*test_[^`\s]*)`", page) if not exists(name)]


def test_every_test_that_the_page_names_exists():
    assert missing_tests(PAGE) == []


def test_a_test_that_does_not_exist_is_noticed():
    names = ["safety/test_guarantees.py::test_every_test", "safety/test_gone.py::test_it", "test_with_no_file"]
    assert missing_tests(" ".join(f"`{name}`" for name in names)) == names


def test_each_of_the_eleven_promises_has_a_mark_its_limits_and_a_test():
    promises = re.findall(r"^### (\d+)\. (.*?)(?=^##)", PAGE, re.M | re.S)
    assert [int(number) for number, _ in promises] == list(range(1, 12))
    for _, text in promises:
        assert re.search(r"\*\*(Enforced|Best effort|Asked of the model)", text)
        assert "Limits:" in text
        assert "::test_" in text
