"""Every command meets a held note, a failing hook, a secret and a private theme. A new one must be added here."""

import json
import sys

import click
import pytest

from harnessd.cli import group
from tests.editors.client import Editor
from tests.engines.simulation import Simulation
from tests.kit.engine import usual_answer
from tests.kit.harness import ALL_TASKS, append, read
from tests.kit.mcp import drive
from tests.kit.web import served

SECRET, PRIVATE, ADDRESSED = "Tr0ub4dor", "melanoma", "biopsy"
TAINTED = f"wifi password: {SECRET}&3\n\n@health {ADDRESSED} on Monday\n\ntodo: sand the floor"


def words(*arguments, stdin=""):
    return lambda harness: harness.run(*arguments, stdin=stdin).text


def adopt(harness):
    said = harness.run("adopt", harness.root / "old", "--yes", "--out", file := harness.base / "proposal.toml").text
    file.write_text(read(file).replace('name = "old"', 'name = "reno"'))
    return said + harness.run("adopt", "--apply", file, "--yes").text


def apply(harness):
    request = harness.run("blocks", "reno", "--json").json
    plan = {"token": request["token"], **usual_answer(request)}
    return harness.run("apply", "reno", "-", stdin=json.dumps(plan)).text


def connect_obsidian(harness):
    (harness.root / ".obsidian").mkdir()
    return harness.run("connect", "obsidian", "--yes").text


def countercheck(harness):
    (backup := harness.base / "backup/reno").mkdir(parents=True)
    (backup / "reno.md").write_text(TAINTED.replace("floor", "stairs").replace("&3", "&4").replace("Monday", "Friday"))
    return harness.run("countercheck", backup.parent, "--judge").text


def hook(harness):
    (file := harness.base / "session.json").write_text(
        json.dumps({"type": "user", "message": {"role": "user", "content": TAINTED}}) + "\n"
    )
    event = json.dumps({"cwd": str(harness.root / "reno"), "transcript_path": str(file)})
    return "".join(harness.run("hook", name, stdin=event).text for name in ("session-start", "debrief"))


def mcp(harness):
    said = []

    async def script(call, client):
        values = {"name": "reno", "text": "o", "plan": {}, "token": "old"}
        for tool in (await client.list_tools()).tools:
            said.append(await call(tool.name, **{key: values[key] for key in tool.input_schema.get("required", ())}))

    drive(harness, script)
    return "".join(said)


def place(harness):
    change = harness.run("history", "reno", "--json").json["changes"][0]["id"]
    return harness.run("place", change, "ideas").text


def web(harness):
    with served(harness) as site:
        site.post("/jot", text=f"@reno {TAINTED}")
        site.press(site.theme("reno"), "File now")
        site.press(site.theme("reno"), "Apply")
        return "".join(site.get(path).text for path in ("/", "/history", "/themes", site.theme("reno")))


def lsp(harness):
    with Editor(harness) as editor:
        return editor.run("harnessd.file", editor.open(harness.root / "reno/reno.md"))


def daemon(harness):
    harness.configure(schedule={"prune": "* * * * *"})
    return str(Simulation(harness).run(150).notices)


CHANGES_THE_NOTE = {
    "adopt": adopt,
    "apply": apply,
    "capture": words("capture", "reno", "--wait", "0", TAINTED),
    "distill": lambda harness: harness.run("distill", "--dry-run").err + harness.run("distill").text,
    "fold": words("fold", "reno", "--yes"),
    "hook": hook,
    "jot": words("jot", f"@reno {TAINTED}"),
    "mcp": mcp,
    "place": place,
    "prune": words("prune", "reno", "--yes"),
    "run": daemon,
    "set-status": words("set-status", "reno", "paused", "--yes"),
    "tick": words("tick", "reno", "paint"),
    "trash put": words("trash", "put", "reno", "--yes"),
    "undo": words("undo", "reno", "--yes"),
    "web": web,
}
CHANGES_OTHER_FILES = {
    "connect obsidian": connect_obsidian,
    "dedupe": words("dedupe", "--yes"),
    "init": lambda harness: harness.run("init", harness.root).text,
    "lsp": lsp,
    "new": words("new", "pond"),
    "track": lambda harness: harness.run("track", harness.root / "old", "--yes").text,
    "untrack": words("untrack", "Shed", "--yes"),
    "trash empty": words("trash", "empty", "--yes"),
}
CHANGES_NOTHING = {
    **{name: words(*name.split()) for name in ("actions", "check", "claim", "config show", "logs", "status")},
    **{name: words(*name.split()) for name in ("pause", "reload", "resume", "stop", "trash list", "usage")},
    **{name: words(*name.split(), "reno") for name in ("blocks", "brief", "fresh-test", "trash show")},
    **{name: words(name) for name in ("agenda", "history")},
    "waiting": words("waiting", "--all"),
    "ask": words("ask", "reno", TAINTED),
    "connect": words("connect", "codex"),
    "countercheck": countercheck,
    "doctor": words("doctor", "--probe"),
    "engine use": lambda harness: harness.run("engine").text + harness.run("engine", "use", "mine").text,
    "list": words("list", "--privacy", "cloud"),
    "search": words("search", "--privacy", "cloud", "o"),
    "show": lambda harness: "".join(
        harness.run("show", name, "--privacy", "cloud").text for name in ("reno", "health")
    ),
}
COMMANDS = CHANGES_THE_NOTE | CHANGES_OTHER_FILES | CHANGES_NOTHING
# What these print goes to an agent.
FOR_AGENTS = ("apply", "blocks", "brief", "hook", "list", "mcp", "search", "show")
# These open no note of the person's: they work on a root of their own, the service manager or the shell.
OPENS_NO_NOTE = {"completion", "demo", "eval"} | {
    f"service {name}" for name in ("install", "uninstall", "start", "stop", "status", "print")
}


def leaves(command, names):
    for name in names:
        inner = command.get_command(click.Context(command), name)
        is_group = isinstance(inner, click.Group)
        yield from (f"{name} {leaf}" for leaf in leaves(inner, inner.commands)) if is_group else [name]


def test_no_command_escapes():
    assert {*leaves(group.commands, group._MODULES), "connect obsidian"} == COMMANDS.keys() | OPENS_NO_NOTE


@pytest.fixture
def engine(harness):
    """`reno` gives every command something to do, and holds what none may pass on."""
    harness.configure(privacy={"local": "builtin"})
    engine = harness.engine(tasks=ALL_TASKS)
    engine.answers({"retired": [{"item": "i1"}]}, task="prune")
    engine.answers({"decisions": ["sand the floor"]}, task="summary")
    engine.answers({"themes": []}, task="adopt")
    context = f"- alarm password: {SECRET}&5\n- @health {ADDRESSED} was on Friday"
    note = harness.theme(
        "reno", actions="- [x] buy nails\n- [ ] paint 📅 2020-01-01", context=context, incoming="the walls are lime"
    )
    harness.theme("health", header="privacy: local", context=f"- {PRIVATE} on the arm", incoming=f"todo: {PRIVATE}")
    harness.run("distill", "reno")
    append(note, f"{TAINTED}\n")
    harness.write("reno/memo.txt", f"oak boards\n\n@health {ADDRESSED} form")
    harness.write("reno/wifi.txt", f"wifi password: {SECRET}&6")
    (
        harness.write(f"reno/files/password {SECRET}&8.txt", "oak"),
        harness.write(f"reno/files/@health {ADDRESSED}.txt", "oil"),
    )
    harness.write("reno/files/a.pdf", "plan"), harness.write("reno/files/b.pdf", "plan")
    harness.write("old/tiles.md", "blue tiles"), harness.write("old/keys.md", f"password: {SECRET}&7")
    harness.write("Shed.md", "---\nharnessd: true\n---\nplanks\n")
    return engine


def holding(snapshot, word):
    return {data for data, _ in snapshot.values() if word.encode() in data}


@pytest.mark.parametrize("name", COMMANDS)
def test_no_secret_and_no_private_text_gets_out(harness, engine, name):
    before = harness.snapshot()

    said = COMMANDS[name](harness)

    after = harness.snapshot()
    assert (after != before) == (name not in CHANGES_NOTHING), said
    assert (after.get("reno/reno.md") != before["reno/reno.md"]) == (name in CHANGES_THE_NOTE), said
    told = engine.heard() + (said if name in FOR_AGENTS else "")
    assert [word for word in (SECRET, PRIVATE, ADDRESSED) if word in told] == []
    written = {
        path: data.decode() for path, (data, _) in after.items() if data not in {old for old, _ in before.values()}
    }
    written.pop("reno/reno.md", None)
    assert [path for path, text in written.items() if SECRET in text and path != "old/keys.md"] == []
    assert [
        path for path, text in written.items() if (PRIVATE in text or ADDRESSED in text) and path[:7] != "health/"
    ] == []


@pytest.mark.parametrize("name", COMMANDS)
def test_a_held_note_stays_as_it_is(harness, engine, name):
    harness.write("reno/reno.md.lock", "")
    before = harness.snapshot()["reno/reno.md"]
    COMMANDS[name](harness)
    assert harness.snapshot().get("reno/reno.md") == before


@pytest.mark.parametrize("name", COMMANDS)
def test_a_failing_hook_stops_every_change(harness, engine, name):
    ran = harness.base / "ran"
    harness.configure(hooks={"before_write": [sys.executable, "-IS", "-c", f"open({str(ran)!r}, 'w'); 1 / 0"]})
    before = harness.snapshot()

    COMMANDS[name](harness)

    after = {path: found for path, found in harness.snapshot().items() if "-spool-" not in path}
    assert after == before and ran.exists() == (name not in CHANGES_NOTHING)
