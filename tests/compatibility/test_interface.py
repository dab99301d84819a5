"""Whatever a script could call in release ec24ebd still works. The lists come from the release, and may only grow."""

import asyncio
import json
import os

import click
import pytest
import tomlkit
from mcp import Client, StdioServerParameters

from harnessd.cli.group import commands
from tests.autostart.fakes import use_fake
from tests.compatibility.release import Release, lacks
from tests.kit.harness import ALL_TASKS, Harness, append, eventually
from tests.kit.notes import entry

# Other tests here run those that need a process. `demo` and `completion` take no root, and have tests of their own.
NOT_IN_THE_TOUR = {"", "run", "mcp", "service install", "service start", "demo", "completion"}
# A value for each setting that takes only some texts.
SAMPLES = {
    "engine": "builtin",
    "local": "builtin",
    "zdr": "builtin",
    "verify_with": "claude",
    "escalate_to": "claude",
    "distill": "0 7 * * 1-5",
    "prune": "@monthly",
    "base_url": "http://127.0.0.1:1/v1",
    "tasks": ALL_TASKS,
}


@pytest.fixture
def both(release_process, tmp_path):
    """The release and today's code, each with a root of its own."""
    with Harness(tmp_path / "old") as old, Harness(tmp_path / "new") as new:
        yield Release(release_process, old), new


def test_every_command_takes_the_options_and_arguments_that_it_took(release):
    for words, old in release.ask("commands").items():
        command, context = commands, click.Context(commands, **commands.context_settings)
        for word in words.split():
            command = command.get_command(context, word)
        new = json.loads(json.dumps([each.to_info_dict() for each in command.params], default=lambda _: None))
        was = [each for each in old["params"] if "--help" not in each["opts"]]

        assert lacks(signature(new), signature(was)) == [], words
        assert sum(each["required"] for each in new) <= sum(each["required"] for each in was), words


def signature(parameters):
    """Options by their spelling, and arguments by their place."""
    arguments = [each for each in parameters if each["param_type_name"] == "argument"]
    options = [each for each in parameters if each not in arguments]
    named = {word: each for each in options for word in (*each["opts"], *each["secondary_opts"])}
    return {
        key: {name: each.get(name) for name in ("is_flag", "nargs", "multiple", "default")}
        | {name: each["type"][name] for name in ("choices", "min", "max") if name in each["type"]}
        for key, each in (named | dict(enumerate(arguments))).items()
    }


def tour(doors):
    """Runs the commands as a script would, on a root where their lists are not empty. Gives all that was answered."""
    answers = {}

    def run(line, *more, **options):
        result = doors.run(*line.split(), *more, "--json", **options)
        assert line not in answers
        answers[line] = (result.code, result.json if result.out.startswith("{") else bool(result.out))
        return answers[line][1]

    engine = doors.engine(tasks=ALL_TASKS)
    engine.answers({"answer": "Clay.", "cites": ["i2"]}, task="ask")
    engine.answers({"purpose": {"answer": "A garden.", "cites": ["i2"]}}, task="fresh-test")
    engine.answers({"retired": [{"item": "i1", "because": None}]}, task="prune")
    engine.answers({"survivors": []}, task="judge")
    engine.answers({"themes": []}, task="adopt")
    engine.answers({"decisions": ["Beech."]}, task="summary")
    run("init", doors.root)
    run("new roof --in home --status area --privacy cloud")
    file = doors.theme(actions="- [x] dig\n- [ ] ⚠ choose a hedge", context="- Clay soil.", incoming="south wall\n")
    doors.write("garden/loose.md", "a loose line\n")
    doors.write("garden/files/a.pdf", "same"), doors.write("garden/files/b.pdf", "same")
    for line in ("status", "check", "list --status active", "actions --decisions", "search clay --limit 5"):
        run(line)
    for line in ("show garden --section Context", "show garden --outline", "show nowhere", "brief garden --budget 20"):
        run(line)
    token = run("blocks garden --privacy local")["token"]
    for line, text in (("apply garden - --dry-run", "North wall, 3 m."), ("apply garden -", "south wall")):
        run(line, "--token", token, stdin=json.dumps({"entries": [entry(text)]}))
    run("capture garden - --wait 1", stdin="hose is 20 m\n\norder slates")
    lock = doors.write("garden/garden.md.lock", "")
    for line in ("capture garden lost --wait 0", "distill garden", "capture garden kept --spool"):
        run(line)
    lock.unlink()
    engine.answers(
        {"entries": [entry("The hose is 20 m.")], "transfers": [{"block": "b2", "theme": "roof"}], "noise": ["b3"]}
    )
    run("distill garden --retry --ignore-open")
    engine.answers()
    run("distill --dry-run")
    run("undo garden")
    for line in ("undo garden", "prune garden", "fold garden", "dedupe garden", "set-status roof paused"):
        run(f"{line} --dry-run"), run(f"{line} --yes")
    run("ask garden which soil"), run("fresh-test garden")
    (doors.base / "backup").mkdir()
    append(doors.base / "backup" / "garden.md", "Clay soil.\nA line that is nowhere else.\n")
    run("countercheck --judge", doors.base / "backup")
    run("trash put --yes", doors.write("garden/files/old.pdf", "old"))
    for line in ("trash list", "trash show garden", "trash empty garden --yes"):
        run(line)
    doors.write("old/bike/tyres.md", "Tyres are 28 mm.\n"), doors.write("old/keys.md", "password: Tr0ub4dor&3\n")
    run("adopt --out", doors.base / "proposal.toml", doors.root / "old")
    run("adopt --yes --apply", doors.base / "proposal.toml")
    append(doors.base / "session.jsonl", json.dumps({"type": "user", "message": {"role": "user", "content": "beech"}}))
    event = json.dumps({"cwd": str(file.parent), "transcript_path": str(doors.base / "session.jsonl")})
    run("hook session-start", stdin=event), run("hook debrief", stdin=event)
    for line in ("pause --for 1h", "resume", "reload", "stop", "claim", "logs -n 1", "usage --days 7", "config show"):
        run(line)
    for line in ("service print --platform launchd", "service status", "service stop", "service uninstall"):
        run(line)
    run("connect claude"), run("doctor --probe"), run("eval --engine builtin --yes")
    return answers, engine.requests()


def test_every_command_exits_as_it_did_and_keeps_its_json_keys_and_so_do_an_engines_requests(both, monkeypatch):
    use_fake("windows", monkeypatch)
    # So that `init` and `doctor` find none of this machine's agents.
    monkeypatch.setenv("PATH", "")
    (old, old_requests), (new, new_requests) = map(tour, both)

    untried = [
        words for words in both[0].ask("commands") if not any(f"{line} ".startswith(f"{words} ") for line in old)
    ]
    assert set(untried) == NOT_IN_THE_TOUR
    assert {line: code for line, (code, _) in new.items()} == {line: code for line, (code, _) in old.items()}
    assert [line for line in old if bool(old[line][1]) != bool(new[line][1])] == []
    assert [each for line in old for each in lacks(new[line][1], old[line][1], values=False, path=line)] == []
    for task in ALL_TASKS:
        was, now = ([each for each in requests if each["task"] == task] for requests in (old_requests, new_requests))
        assert was and lacks(now, was, values=False) == [], task


def values_of(key, schema):
    """Each choice of a setting, or else one value that is not its default."""
    schema = next((each for each in schema.get("anyOf", ()) if each.get("type") != "null"), schema)
    if key in SAMPLES or "enum" in schema:
        return schema.get("enum") or [SAMPLES[key]]
    word = f"my_{key}"
    return [
        {"string": word, "array": [word], "object": {word: word}, "boolean": not schema.get("default")}.get(
            schema["type"], 7
        )
    ]


def test_every_setting_is_still_read_and_keeps_its_default(harness, release):
    tables, kinds = release.ask("settings")

    def filled(table, turn, keys=None):
        found = {}
        for key, schema in tables[table]["properties"].items():
            if "$ref" in schema:
                found[key] = filled(schema["$ref"].rpartition("/")[2], turn)
            elif key not in ("root", "engines") and key in (keys or [key]):
                values = values_of(key, schema)
                found[key] = values[turn % len(values)]
        return found

    documents = [{"engines": {kind: {} for kind in kinds if kind not in ("command", "acp", "openai")}}]
    for turn in range(3):
        engines = {f"my-{kind}": filled("EngineSettings", turn, keys) | {"kind": kind} for kind, keys in kinds.items()}
        engines["my-hermes"]["privacy"] = "cloud"
        documents.append(filled("Settings", turn) | {"engines": engines})

    for document in documents:
        harness.config_file.write_bytes(tomlkit.dumps({"root": str(harness.root), **document}).encode())
        assert lacks(harness.run("config", "show", "--json").json, release.does("config", "show", "--json").json) == []


def test_every_socket_method_takes_its_parameters_and_keeps_its_keys(both):
    methods = both[0].ask("socket_methods")
    samples = {"names": ["garden"], "retry": True, "seconds": 600}

    def call_each(doors):
        doors.theme(incoming="todo: sow the beans\n\nwhat was that about\n"), doors.write("garden/loose.md", "loose\n")
        daemon = doors.daemon()
        eventually(lambda: daemon.note("garden").get("state") == "waiting" and daemon.call("status")["warnings"])
        answers = {name: daemon.call(name, **{key: samples[key] for key in keys}) for name, keys in methods.items()}
        assert daemon.process.wait(30) == 0
        return answers

    old, new = map(call_each, both)

    assert lacks(new.pop("status"), old.pop("status"), values=False) == []
    assert lacks(new, old) == []


def test_every_mcp_tool_takes_its_arguments_and_keeps_its_keys(both):
    samples = {"name": "garden", "text": "clay", "plan": {"entries": [entry("south wall")]}, "status": "active"}
    samples |= {"section": None, "outline": True, "budget": 99, "limit": 5, "spool": True}

    async def call_each(doors, tools=None):
        doors.theme(context="- Clay soil.", incoming="south wall\n"), doors.theme("roof")
        program, *arguments = doors.command("mcp")
        async with Client(StdioServerParameters(command=program, args=arguments, env=dict(os.environ))) as client:
            schemas = {tool.name: tool.input_schema for tool in (await client.list_tools()).tools}
            answers = {}
            # `capture` comes last, as it would outdate the token.
            for name in sorted(tools or schemas, key=lambda name: name == "capture"):
                given = samples | {"token": answers.get("blocks", {}).get("token")}
                result = await client.call_tool(
                    name, {key: given[key] for key in (tools or schemas)[name]["properties"]}
                )
                assert not result.is_error, name
                text = result.content[0].text
                answers[name] = json.loads(text) if text.startswith("{") else text
        return schemas, answers

    tools, old = asyncio.run(call_each(both[0]))
    schemas, new = asyncio.run(call_each(both[1], tools))

    assert lacks(new, old, values=False) == []
    for name, schema in tools.items():
        untitled = {key: {k: v for k, v in each.items() if k != "title"} for key, each in schema["properties"].items()}
        assert lacks(schemas[name]["properties"], untitled) == [], name
        assert set(schemas[name].get("required", ())) <= set(schema.get("required", ())), name
