from hypothesis import given, settings
from hypothesis import strategies as st

from harnessd.trash.format import PREAMBLE, Record, add_records, read_records, records_of, without_theme

STAMP = "2026-01-02 03:04:05"
LINES = ["```", "````", "```sh", "``` `", "```\r", "~~~", "## a", "## b", "## c", f"### {STAMP} filed", "words", ""]
texts = st.lists(st.sampled_from(LINES), max_size=12).map(lambda lines: "\n".join(lines).encode())


@settings(max_examples=400)
@given(
    st.tuples(st.sampled_from([b"", PREAMBLE]), texts).map(b"".join),
    st.lists(st.tuples(st.sampled_from("ab"), texts), max_size=4),
)
def test_records_land_under_their_theme_whatever_the_trash_and_they_hold(trash, additions):
    for theme, text in additions:
        before = list(read_records(trash + b"\n"))
        record = Record(STAMP, "noise", text + b"\n")

        trash = add_records(trash, theme, [record])

        after = list(read_records(trash))
        assert (theme, record) in after and len(after) == len(before) + 1
        assert records_of(trash, theme) == [each for name, each in after if name == theme]
        assert list(read_records(without_theme(trash, theme))) == [each for each in after if each[0] != theme]


def test_the_same_words_filed_in_two_themes_at_once_are_kept_under_each(harness, monkeypatch):
    monkeypatch.setattr("harnessd.workspace.Workspace.stamp", lambda _workspace: STAMP)
    harness.theme(incoming="todo: water"), harness.theme("shed", incoming="todo: water")

    harness.run("distill")

    assert all("todo: water" in harness.run("trash", "show", name).out for name in ("garden", "shed"))
