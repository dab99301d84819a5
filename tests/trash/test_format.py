from hypothesis import given, settings
from hypothesis import strategies as st

from harnessd.trash.format import PREAMBLE, Record, add_records, read_records, without_records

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
        record = Record(STAMP, "noise", text + b"\n", *(("4e0c", "my --> été") if len(text) % 2 else ()))

        trash = add_records(trash, theme, [record])

        after = list(read_records(trash))
        assert (theme, record) in after and len(after) == len(before) + 1
        emptied = without_records(trash, lambda name, _record, theme=theme: name == theme)
        assert list(read_records(emptied)) == [each for each in after if each[0] != theme]


def test_the_same_words_filed_in_two_themes_at_once_are_kept_under_each(harness, monkeypatch):
    monkeypatch.setattr("harnessd.workspace.Workspace.stamp", lambda _workspace: STAMP)
    harness.theme(incoming="todo: water"), harness.theme("shed", incoming="todo: water")

    harness.run("distill")

    assert all("todo: water" in harness.run("trash", "show", name).out for name in ("garden", "shed"))
