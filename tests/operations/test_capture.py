import json
import subprocess
import threading
import zipfile

import pytest

from tests.kit.harness import eventually, incoming, note_text, read


@pytest.mark.parametrize("text", ["plain words", "- [ ] buy the hose", "-5 °C tonight", "--- a=b", "$HOME * é `x`"])
def test_a_text_is_appended_as_typed_with_a_copy_in_the_trash(harness, text):
    file = harness.theme(incoming="earlier")

    assert harness.run("capture", "garden", text).code == 0

    assert incoming(file) == f"earlier\n\n{text}"
    assert f" captured\n\n```\n{text}\n```" in harness.trashed().replace("````", "```")


def test_standard_input_follows_the_notes_line_endings(harness):
    before = note_text().replace("\n", "\r\n")
    file = harness.theme(text=before)

    harness.run("capture", "garden", "-", stdin="one\ntwo\n")

    assert read(file) == before + "\r\none\r\ntwo\r\n"


@pytest.mark.parametrize("text", ["```\nopen", "%% open", "## Ideas\nmine", "<<<<<<< a\n=======\n>>>>>>> b"])
def test_text_that_would_break_the_note_is_quoted(harness, text):
    file = harness.theme(text="---\nstatus: active\n---\n## Actions\n## Incoming\n")

    harness.run("capture", "garden", text), harness.run("capture", "garden", "todo: sow"), harness.run("distill")

    assert "- [ ] sow" in read(file) and text in read(file).replace("\n> ", "\n")


def test_a_secret_is_captured_but_not_copied_to_the_trash(harness):
    file = harness.theme()

    harness.run("capture", "garden", "the pump hums\n\nwifi password: Tr0ub4dor&3")

    assert "Tr0ub4dor" in read(file) and "pump" in harness.trashed() and "Tr0ub4dor" not in harness.trashed()


def test_a_held_note_is_waited_for_and_else_nothing_changes(harness):
    file, lock = harness.theme(), harness.write("garden/garden.md.lock", "")
    before = harness.snapshot()
    assert harness.run("capture", "garden", "first", "--wait", 0.3).code == 75
    assert harness.snapshot() == before

    threading.Timer(0.3, lock.unlink).start()

    assert harness.run("capture", "garden", "second", "--wait", 60).code == 0
    assert incoming(file) == "second"


def test_the_daemon_delivers_spooled_captures_once_and_in_order(harness):
    file, lock = harness.theme(), harness.write("garden/garden.md.lock", "")
    harness.daemon()
    for text in ("first", "second"):
        assert harness.run("capture", "garden", text, "--spool", "--json").json["state"] == "spooled"
    assert incoming(file) == ""

    lock.unlink()

    eventually(lambda: not harness.run("status", "--json").json["warnings"])
    assert incoming(file) == "first\n\nsecond"


def test_a_private_themes_spool_stays_in_its_folder(harness, home):
    harness.theme(header="privacy: local"), harness.write("garden/garden.md.lock", "")

    harness.run("capture", "garden", "my asthma", "--spool")

    holders = [file for file in (*home.rglob("*"), *harness.root.rglob("*")) if file.is_file()]
    assert [file.parent for file in holders if b"asthma" in file.read_bytes()] == [harness.root / "garden/9-trash"]


@pytest.mark.heavy
def test_fifty_captures_at_once_during_passes_all_arrive_exactly_once(harness):
    engine, file = harness.engine(), harness.theme(incoming="seed")
    harness.configure(watch={"quiet_seconds": 0}, limits={"passes_per_note_per_hour": 1000})
    harness.daemon()
    commands = (harness.command("capture", "garden", f"capture number {number}.") for number in range(50))

    processes = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for command in commands]

    assert [process.wait() for process in processes] == [0] * 50
    eventually(lambda: incoming(file) == "" and not harness.status("garden"))
    assert [read(file).count(f"- capture number {number}.\n") for number in range(50)] == [1] * 50
    assert len(engine.requests()) > 1


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32"])
def test_a_file_is_read_in_the_usual_encodings(harness, encoding):
    file, source = harness.theme(), harness.base / "memo.txt"
    source.write_bytes("Décidé : 40 € pour la haie\r\n".encode(encoding))

    harness.run("capture", "garden", "--file", source)

    assert incoming(file) == "Décidé : 40 € pour la haie"


@pytest.mark.parametrize("data", [b"c\0all the plumber\n", b"\0call the plumber\n"])
def test_a_stray_nul_is_not_taken_for_utf_16(harness, data):
    note, source = harness.theme(), harness.write("garden/memo.txt", data)

    refused = harness.run("capture", "garden", "--file", source)
    harness.run("fold", "garden", "--yes")

    assert refused.code and "is not UTF-8 text" in refused.err
    assert incoming(note) == "" and source.read_bytes() == data


def node(parent, role, *parts, **more):
    message = {"author": {"role": role}, "content": {"content_type": "text", "parts": list(parts)}}
    return {"parent": parent, "message": message | more}


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


ASKED, ANSWERED = "Which hedge?", "Try beech.\n\n---\n\n## Why\nIt keeps its leaves."
CHATGPT = {
    "current_node": "f",
    "mapping": {
        "a": {"parent": None, "message": None},
        "b": node("a", "system", "CHATTER"),
        "c": node("b", "user", ASKED),
        "retried": node("c", "assistant", "CHATTER"),
        "d": node("c", "assistant", "CHATTER", recipient="browser"),
        "e": node("d", "tool", "CHATTER"),
        "f": node("e", "assistant", ANSWERED + "\ue200cite\ue202CHATTER\ue201"),
    },
}
PARTS = [{"type": "thinking", "thinking": "CHATTER"}, {"type": "tool_use", "input": "CHATTER"}]
SAID = [*PARTS, {"type": "text", "text": ANSWERED}]
TRANSCRIPTS = {
    "chatgpt": json.dumps([CHATGPT]),
    "claude": json.dumps(
        [{"chat_messages": [{"sender": "human", "text": ASKED}, {"sender": "assistant", "text": "x", "content": SAID}]}]
    ),
    "claude-code": lines(
        {"type": "api-request-blob", "message": {"role": "user", "content": "CHATTER"}},
        {"type": "user", "isMeta": True, "message": {"role": "user", "content": "CHATTER"}},
        {"type": "user", "message": {"role": "user", "content": f"<system-reminder>CHATTER</system-reminder>{ASKED}"}},
        {"type": "user", "message": {"role": "user", "content": [{"type": "tool_result", "content": "CHATTER"}]}},
        {"type": "assistant", "message": {"role": "assistant", "content": SAID}},
    )
    + '{"type": "assis',
    "codex": lines(
        {
            "payload": {
                "type": "message",
                "role": "user",
                "content": "<environment_context>CHATTER</environment_context>",
            }
        },
        {"payload": {"type": "message", "role": "user", "content": [{"type": "input_text", "text": ASKED}]}},
        {"payload": {"type": "function_call_output", "output": "CHATTER"}},
        {"payload": {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": ANSWERED}]}},
    ),
    "pi": lines(
        {"type": "message", "message": {"role": "user", "content": ASKED}},
        {"type": "message", "message": {"role": "toolResult", "content": "CHATTER"}},
        {"type": "message", "message": {"role": "assistant", "content": SAID}},
    ),
    "opencode": json.dumps(
        {
            "messages": [
                {"info": {"role": "user"}, "parts": [{"type": "text", "text": ASKED}]},
                {"info": {"role": "assistant"}, "parts": SAID},
            ]
        }
    ),
}


@pytest.mark.parametrize("kind", TRANSCRIPTS)
def test_an_export_or_a_transcript_becomes_one_labelled_paste_without_tool_chatter(harness, kind):
    file, source = harness.theme(), harness.base / "chat.json"
    source.write_text(TRANSCRIPTS[kind])

    harness.run("capture", "garden", "--file", source)

    assert incoming(file) == "User: Which hedge?\n\nAssistant: Try beech.\n\n\n\n**Why**\nIt keeps its leaves."


def test_a_large_export_needs_a_conversation_to_be_picked(harness):
    file, source = harness.theme(), harness.base / "export.zip"
    with zipfile.ZipFile(source, "w") as archive:
        archive.writestr("conversations.json", json.dumps([CHATGPT | {"title": f"Haie n°{n}."} for n in range(20)]))

    assert harness.run("capture", "garden", "--file", source).code == 2
    harness.run("capture", "garden", "--file", source, "--conversation", "HAIE n°7.")

    assert incoming(file).startswith("### Haie n°7.\n\nUser: Which") and read(file).count("User:") == 1


@pytest.mark.parametrize(
    "words",
    [[" "], ["--spol", "x"], ["--file", "a.png"], ["--file", "~nobody-here/x"], ["--file", "root/1-inbox/a.md"]],
)
def test_what_cannot_be_captured_is_refused(harness, words, monkeypatch):
    harness.theme(), harness.write("1-inbox/a.md", "mine"), (harness.base / "a.png").write_bytes(b"\x89PNG\0\0\0\x01")
    monkeypatch.chdir(harness.base)
    before = harness.snapshot()

    assert harness.run("capture", "garden", *words).code == 2
    assert harness.snapshot() == before


def test_a_damaged_export_is_text_or_is_refused(harness):
    file, source = harness.theme(), harness.base / "export.zip"
    with zipfile.ZipFile(source, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("conversations.json", json.dumps([CHATGPT]))
    source.write_bytes(source.read_bytes()[:48] + b"\xff" * 20 + source.read_bytes()[68:])

    assert harness.run("capture", "garden", "--file", source).code == 2
    harness.run("capture", "garden", "--file", "-", stdin='[{"mapping": "ab"}]')
    assert incoming(file) == '[{"mapping": "ab"}]'
