"""`harnessd lsp` as a real process. It takes a second to start, so each test asks much of it."""

import sys
import time

import pytest

from tests.editors.client import Editor
from tests.kit.harness import eventually, incoming, note_text, read

FILE = "harnessd.file"


def line_of(text, words):
    return text[: text.index(words)].count("\n")


def test_filing_follows_the_typing_and_a_dropped_edit_costs_nothing(harness):
    engine, note = harness.engine(), harness.theme()
    saved, text = read(note), note_text(ideas="- a\u2028pond\x0c", incoming="beans 🌱").rstrip("\n")
    filed = note_text(context="- beans 🌱", ideas="- a\u2028pond\x0c")
    with Editor(harness) as editor:
        uri = editor.open(note, text)
        editor.on_edit = lambda: True
        assert "nothing was changed" in editor.run(FILE, uri)

        keys = iter(["---\nx: 1\n" + text[4:]])
        editor.on_edit = lambda: (typed := next(keys, None)) and editor.type(uri, typed)
        assert editor.run(FILE, uri) == "1 to Context."
        assert editor.texts[uri] == "---\nx: 1\n" + filed[4:]
        assert len(engine.requests("distill")) == harness.trashed().count("beans") == 1

        editor.type(uri, filed + "peas\n")
        engine.gate.touch()
        editor.start(FILE, uri)
        eventually(lambda: len(engine.requests("distill")) == 2)
        editor.type(uri, filed + "peas\n\nhalf a th")
        assert editor.at("hover", uri, line_of(filed, "beans"))["contents"]["value"].endswith("mine, from:\nbeans 🌱")
        engine.gate.unlink()
        assert "typed meanwhile stays" in editor.next("window/showMessage")["message"]
        assert editor.texts[uri].replace("- peas\n", "").split() == (filed + "half a th").split()
        assert len(engine.requests("distill")) == 2
        assert read(note) == saved
        steps = [
            message["params"]["value"]["kind"] for message in editor.heard if message.get("method") == "$/progress"
        ]
        assert steps[-2:] == ["begin", "end"]

        # Undone, saved and quit, with no daemon to see it.
        editor.type(uri, filed + "peas\n")
        editor.save(uri, note)
    assert "undone or not saved" in harness.run("waiting").out


@pytest.mark.heavy
def test_the_edits_wait_for_a_pause_in_the_typing(harness):
    engine, note = harness.engine(), harness.theme()
    harness.configure(hooks={"before_write": [sys.executable, "-c", "import time; print('x'); time.sleep(0.2)"]})
    with Editor(harness) as editor:
        uri = editor.open(note, note_text(incoming="beans\n\nand"))
        editor.start(FILE, uri)
        eventually(engine.requests)
        for _ in range(100):
            editor.type(uri, editor.texts[uri] + "on ")
            time.sleep(0.05)
        assert editor.next("window/showMessage")["message"].startswith("1 to Context")
    assert editor.texts[uri] == note_text(context="- beans", incoming="and") + "on " * 100
    assert len(engine.requests("distill")) == 1


@pytest.mark.heavy
def test_emacs_is_given_edits_only_while_it_waits_for_them(harness):
    engine, note, text = harness.engine(), harness.theme(), note_text(incoming="beans")
    with Editor(harness, "Eglot") as editor:
        uri = editor.open(note, text)
        engine.gate.touch()
        editor.ask("workspace/executeCommand", command=FILE, arguments=[uri])
        engine.gate.unlink()
        assert "Run the action again" in editor.next("window/showMessage")["message"]
        assert editor.texts[uri] == text

        editor.type(uri, text + "\npeas\n")
        editor.run(FILE, uri)
    assert editor.texts[uri] == note_text(context="- beans", incoming="peas")
    assert len(engine.requests("distill")) == 1


def test_hints_actions_and_completion_are_only_for_themes(harness):
    note, roof, plain = harness.theme(), harness.theme("roof"), harness.write("plain.md", "## Incoming\ntodo: no\n")
    harness.configure(privacy={"local": "builtin"})
    health = harness.theme("health", header="privacy: local")
    secret = "wifi password: Tr0ub4dor&3x"
    text = note_text(context=f"- {secret}", incoming=f"the blue 🌱 one\n\nthe red one\n\n{secret}\n\n🌱 @r\n\nto")
    blue = line_of(text, "blue")
    with Editor(harness) as editor:
        others = [editor.open(plain), editor.open(harness.base / "outside.md", text)]
        uri = editor.open(note, text)
        hints = editor.next("textDocument/publishDiagnostics")["diagnostics"]
        lines = [hint["range"]["start"]["line"] for hint in hints if hint["code"] == "secret"]
        assert (len(hints), lines) == (2, [blue + 4, line_of(text, secret)])
        assert [action["title"] for action in editor.at("codeAction", uri, blue + 4)] == ["File the drafts"]

        address = editor.at("completion", uri, blue + 6, 5)[-1]
        assert (address["textEdit"]["newText"], address["textEdit"]["range"]["start"]["character"]) == ("@roof ", 3)
        assert [item["label"] for item in editor.at("completion", uri, blue + 8, 2)] == ["todo:"]
        assert not editor.at("completion", uri, line_of(text, "## Ideas") + 1)

        editor.run(FILE, uri)
        hints = eventually(lambda: editor.next("textDocument/publishDiagnostics")["diagnostics"][:-4])
        assert hints[0]["range"]["end"] == {"line": blue, "character": 15}
        actions = {action["title"]: action for action in editor.at("codeAction", uri, blue)}
        assert not any("edit" in action for action in actions.values())
        command = actions["Put this draft in Ideas"]["command"]
        editor.run(command["command"], *command["arguments"])
        assert "## Ideas\n- the blue 🌱 one\n" in editor.texts[uri]
        command = editor.at("codeAction", uri, line_of(editor.texts[uri], "red"))[-1]["command"]
        refusals = iter([True])
        editor.on_edit = lambda: next(refusals, False)
        for _ in range(2):
            editor.run(command["command"], *command["arguments"][:2], "@roof")
        assert (incoming(roof), "red" in editor.texts[uri]) == ("the red one", False)

        private = editor.open(health, read(health) + "todo: book the scan\n")
        editor.run(FILE, private)
        shown = editor.at("hover", private, line_of(editor.texts[private], "scan"))
        assert shown["contents"]["value"].endswith("todo: book the scan")

        for other in others:
            assert not any(editor.at(method, other, 1) for method in ("codeAction", "completion", "hover"))
            assert not any(other in str(message) for message in editor.heard)
        assert "does not look after that note" in editor.run(FILE, others[0])
        assert "outside the notes folder" in editor.run(FILE, others[1])
    assert "Tr0ub4dor" not in str(editor.heard) + harness.trashed()


def test_a_note_is_held_while_the_server_has_it_open(harness):
    note, roof = harness.theme(incoming="todo: dig"), harness.theme("roof", incoming="todo: mend")
    editor = Editor(harness)
    uris = [editor.open(note), editor.open(roof)]
    editor.close(uris[1])
    editor.at("hover", uris[0], 0)
    assert (harness.run("distill").code, incoming(note), incoming(roof)) == (75, "todo: dig", "")
    assert "File the drafts" in harness.status("garden")["detail"]

    harness.configure(engin="typo")
    assert "engin" in editor.run(FILE, uris[0])
    harness.configure(engin=None)
    editor.kill()
    assert (harness.run("distill").code, incoming(note)) == (0, "")
