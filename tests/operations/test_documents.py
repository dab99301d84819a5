"""PDF, Word, HTML and email through `capture --file`, `jot --file` and `fold`."""

import io
import zipfile
from email.message import EmailMessage

import pytest
from pypdf import PdfWriter
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

from harnessd.note.parse import parse_note
from harnessd.note.titles import Titles
from harnessd.operations.documents import document
from tests.kit.harness import eventually, incoming, read

TRACKED = "---\nharnessd: true\n{}---\nMine.\n\n## Incoming\n"


def pdf(*pages, **passwords):
    writer, stream = PdfWriter(), io.BytesIO()

    def table(**values):
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in values.items()})

    font = table(Type=NameObject("/Font"), Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    for text in pages:
        page, content = writer.add_blank_page(200, 200), DecodedStreamObject()
        content.set_data(f"BT /F1 12 Tf 10 100 Td ({text}) Tj ET".encode() if text else b"0 0 50 50 re f")
        page.replace_contents(content)
        page[NameObject("/Resources")] = table(Font=table(F1=font))
    if passwords:
        writer.encrypt(**passwords, algorithm="AES-128")
    writer.write(stream)
    return stream.getvalue()


def docx(text):
    stream, namespace = io.BytesIO(), "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        body = f"<w:body><w:p><w:r><w:t>{text}</w:t></w:r></w:p></w:body>"
        archive.writestr("word/document.xml", f'<w:document xmlns:w="{namespace}">{body}</w:document>')
    return stream.getvalue()


def email(text):
    message = EmailMessage()
    message["From"], message["Subject"] = "Zoé Martin <zoe@example.org>", "Devis révisé"
    message.set_content(text, charset="iso-8859-1", cte="quoted-printable")
    message.add_attachment(b"\0", "application", "pdf", filename="a.pdf")
    return message.as_bytes()


def download(harness, name, data):
    (file := harness.base / name).write_bytes(data if isinstance(data, bytes) else data.encode())
    return file


def blocks_of(note):
    return parse_note(note.read_bytes(), Titles()).blocks


@pytest.mark.parametrize(
    ("name", "data", "words", "remark"),
    [
        ("My quote.PDF", pdf("todo: pay 900", "", user_password="", owner_password="x"), "todo: pay 900", "page 2"),
        ("quote.docx", docx("todo: pay 900 €"), "todo: pay 900 €", "kept"),
        ("quote.html", '<meta charset="iso-8859-1"><p>todo: pay 900 €'.encode("cp1252"), "todo: pay 900 €", "kept"),
        ("quote.eml", email("todo: payé 900"), "Subject: Devis révisé\n\ntodo: payé 900", "attachments"),
    ],
    ids=["pdf", "word", "html", "email"],
)
def test_a_document_is_kept_and_linked_and_its_text_is_a_paste(harness, name, data, words, remark):
    note = harness.theme(incoming="idea: a pond")

    said = harness.run("capture", "garden", "--file", download(harness, name, data))
    harness.run("capture", "garden", "todo: sow"), harness.run("distill")

    assert said.code == 0 and remark in said.out, said.text
    assert (note.parent / "files" / name).read_bytes() == data == (harness.base / name).read_bytes()
    assert f"## Context\n- [{name}](files/{name.replace(' ', '%20')})\n" in read(note)
    assert "## Actions\n- [ ] sow\n\n" in read(note) and words in incoming(note)
    assert all(block.in_paste for block in blocks_of(note))
    assert [each["code"] for each in harness.run("check", "--json").json["findings"]] == ["no-agents-file"]


def test_a_page_gives_only_what_a_reader_sees_and_none_of_it_acts(harness):
    note, _ = harness.theme(), harness.theme("shed")
    page = (
        "<head><title>Hedges</title><script>evil()</script><nav>Menu</nav><h2>Actions</h2><p hidden>unseen</p><hr>"
        '<img src="https://example.org/t.png" alt="Beech"><p>@shed ![[diary]] %% &lt;img src=x&gt; `$=run()`</p>'
        '<a href="javascript:x()">here</a><p>```dataviewjs</p><p>wifi password: Tr0ub4dor&amp;3</p>'
        "<ul><li>one<li>two</ul>"
    )

    said = harness.run("capture", "garden", "--file", download(harness, "page.html", page))

    text = incoming(note)
    assert "masked" in said.out and "**Hedges**\n\n**Actions**\n\nBeech" in text and "password: [secret]" in text
    assert "- one\n- two" in text
    assert not any(word in text for word in ("evil", "Menu", "unseen", "example.org", "javascript", "dataviewjs"))
    assert r"\@shed !\[\[diary]] %\% \<img src=x> \`$=run()`" in text
    assert [block.in_paste and not block.unclosed for block in blocks_of(note)][1:].count(False) == 0


@pytest.mark.parametrize(
    ("name", "make", "cause"),
    [
        ("scan.pdf", lambda: pdf("", ""), "scan"),
        ("locked.pdf", lambda: pdf("a", user_password="x"), "encrypted"),
        ("long.pdf", lambda: pdf("a").replace(b"/Count 1", b"/Count 99999"), "over 500 pages"),
        ("cut.pdf", lambda: pdf("a")[:200], "damaged"),
        ("bomb.docx", lambda: docx("a" * (17 << 20)), "unpacks to over"),
        ("locked.docx", lambda: b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"), "encrypted"),
        ("old.doc", lambda: b"\xd0\xcf\x11\xe0", "Save it as .docx"),
        ("deep.html", lambda: "<div>" * 2000 + "a", "deeply nested"),
        ("wrong.eml", lambda: b"From: a@example.org\n\ncaf\xe9", "--encoding"),
    ],
)
def test_a_document_that_gives_no_text_is_refused_with_the_cause(harness, name, make, cause):
    harness.theme()
    before = harness.snapshot()

    said = harness.run("capture", "garden", "--file", download(harness, name, make()))

    assert said.code == 2 and cause in said.err and name in said.err, said.text
    assert harness.snapshot() == before


def test_a_reading_that_takes_too_long_is_ended(harness, monkeypatch):
    harness.theme()
    monkeypatch.setattr(document, "_SECONDS", 0)

    said = harness.run("capture", "garden", "--file", download(harness, "a.html", "<p>a</p>" * 100_000))

    assert said.code == 2 and "could not be read in" in said.err


def test_a_missing_extra_is_named_with_its_install_line(harness, monkeypatch):
    harness.theme()
    download(harness, "pypdf.py", "raise ImportError")
    monkeypatch.setenv("PYTHONPATH", str(harness.base))

    said = harness.run("capture", "garden", "--file", download(harness, "a.pdf", pdf("a")))

    assert said.code == 1 and "harnessd-notes[documents]" in said.err


def test_a_name_is_shared_only_by_the_same_bytes(harness):
    note, first = harness.theme(), harness.write("garden/files/MAIL -1.eml", email("one"))

    for data in (first.read_bytes(), email("two")):
        harness.run("capture", "garden", "--file", download(harness, "mail #1.eml", data))

    assert sorted(file.name for file in first.parent.iterdir()) == ["MAIL -1.eml", "mail -1-2.eml"]
    assert "(files/MAIL%20-1.eml)" in read(note) and "(files/mail%20-1-2.eml)" in read(note)


def test_a_held_note_keeps_nothing_unless_the_text_is_spooled(harness):
    note, file = harness.theme(), download(harness, "a.eml", email("one"))
    conflict, before = harness.write("garden/garden (conflicted copy).md", "x"), harness.snapshot()

    assert harness.run("capture", "garden", "--file", file, "--wait", 0).code == 75
    assert harness.snapshot() == before
    assert harness.run("capture", "garden", "--file", file, "--spool").code == 0
    assert incoming(note) == ""
    file.unlink(), conflict.unlink(), harness.run("distill")

    assert "[a.eml](files/a.eml)" in read(note) and (note.parent / "files/a.eml").exists()


def test_a_private_notes_document_stays_private_in_a_folder_that_is_not(harness):
    harness.theme()
    harness.write("garden/Diary.md", TRACKED.format("privacy: local\n"))

    harness.run("capture", "Diary", "--file", download(harness, "a.eml", email("asthma")))
    leak = harness.run("capture", "garden", "--file", harness.root / "garden/files/Diary/a.eml")

    assert leak.code == 2 and "`local`" in leak.err
    assert all("Diary" in path for path, (data, _) in harness.snapshot().items() if b"asthma" in data)


@pytest.mark.parametrize(("address", "path"), [((), "jottings.md"), (("@Shed",), "Notes/Shed.md")])
def test_jot_takes_a_document_for_the_jottings_or_for_a_tracked_note(harness, address, path):
    harness.write("Notes/Shed.md", TRACKED.format(""))
    note, data = harness.root / path, pdf("The shed roof costs 900")

    said = harness.run("jot", *address, "--file", download(harness, "shed.pdf", data))
    harness.run("distill")

    assert said.code == 0 and (note.parent / "files/shed.pdf").read_bytes() == data
    assert "[shed.pdf](files/shed.pdf)" in read(note) and "### 📄 shed.pdf\n\nThe shed roof costs 900" in incoming(note)


def test_a_dropped_document_shows_in_status_until_it_is_folded(harness):
    note, data = harness.theme(context="- [Old](files/a%20b.eml), [plan](plan.pdf)"), email("one")
    harness.write("garden/plan.pdf", "x"), harness.write("garden/files/a b.eml", "x")
    daemon = harness.daemon()
    file = harness.write("garden/a b.eml", data)

    (warning,) = eventually(lambda: daemon.call("status")["warnings"])
    daemon.stop()

    assert "`harnessd fold garden 'a b.eml'`" in warning["detail"]
    assert "Name it" in harness.run("fold", "garden", "--yes").out and file.exists()
    assert harness.run("fold", "garden", "a b.eml", "--yes").code == 0
    assert (note.parent / "files/a b-2.eml").read_bytes() == data and not file.exists()
    assert incoming(note).startswith("[a b-2.eml](files/a%20b-2.eml)") and blocks_of(note)[1].speaker == "Zoé Martin"
    assert harness.run("status", "--json").json["warnings"] == []


def test_folding_into_a_tracked_note_leaves_a_linked_document_where_it_is(harness):
    note = harness.write("Notes/Shed.md", TRACKED.format(""))
    harness.write("Notes/a.eml", email("one")), harness.write("Notes/b.eml", email("two"))
    harness.write("Other.md", "[mail](Notes/b.eml)")

    codes = [harness.run("fold", "Shed", name, "--yes").code for name in ("a.eml", "b.eml", "b.eml")]

    assert codes == [0, 0, 0] and (note.parent / "files/a.eml").exists() and (note.parent / "b.eml").exists()
    assert "(files/a.eml)" in read(note) and read(note).count("[b.eml](b.eml)") == 1
