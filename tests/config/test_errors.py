"""A wrong file exits 78, and the message names the file, the key and the way out."""

import pytest

from tests.kit.harness import run_cli

OPENAI = '[engines.o]\nkind = "openai"\nmodel = "m"\n'
SERVER = OPENAI + 'base_url = "https://example.org/v1"\n'
PROGRAM = '[engines.j]\nkind = "command"\ncommand = ["x"]\ninput = "json"\n'


@pytest.fixture
def refusal_of(tmp_path):
    def refusal(content):
        file = tmp_path / "config.toml"
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        result = run_cli("config", "show", "--config", file)
        assert (result.code, result.out) == (78, "")
        assert str(file) in result.err
        return result.err

    return refusal


@pytest.mark.parametrize(
    ("text", "key", "nearest"),
    [
        ('engin = "pi"', "engin", "engine"),
        ('Root = "x"', "Root", "root"),
        ("[wach]", "wach", "watch"),
        ("[watch]\nquiet_second = 1", "watch.quiet_second", "watch.quiet_seconds"),
        ("[limits]\ncalls-per-day = 1", "limits.calls-per-day", "limits.calls_per_day"),
        ('[engines.pi]\nmodle = "m"', "engines.pi.modle", "engines.pi.model"),
        (SERVER + 'api_key = "k"', "engines.o.api_key", "engines.o.api_key_env"),
    ],
)
def test_an_unknown_key_is_named_with_the_nearest_valid_one(refusal_of, text, key, nearest):
    assert f"'{key}' is not a setting. The nearest valid key is '{nearest}'." in refusal_of(text)


@pytest.mark.parametrize(
    ("text", "key", "advice"),
    [
        ("quiet_seconds = 1", "quiet_seconds", "under [watch]"),
        ('model = "m"', "model", "[engines.NAME]"),
        ('[watch]\nengine = "pi"', "watch.engine", "at the top of the file"),
        ('[engine.mine]\nkind = "pi"', "engine", "[engines.mine]"),
        ('engine = "cluade"', "engine", "Did you mean 'claude'?"),
        ('engine = ""', "engine", "not empty"),
        ('engine = "openai"', "engines.openai.base_url", "is needed"),
        ("engines = 3", "engines", "tables"),
        ("watch = 3", "watch", "[watch]"),
        ("root = 2026-01-01", "root", "got a date"),
        ('ignore = "old"', "ignore", "expected a list"),
        ('[privacy]\nlocal = "home"', "privacy.local", "unknown engine"),
        ('[watch]\nquiet_seconds = "120"', "watch.quiet_seconds", "expected a number"),
        ("[watch]\nquiet_seconds = -1", "watch.quiet_seconds", ">= 0"),
        ("[watch]\nquiet_seconds = nan", "watch.quiet_seconds", "a number"),
        ("[watch]\nrescan_seconds = 0", "watch.rescan_seconds", "> 0"),
        ('[watch]\nobsidian_tabs = "Visible"', "watch.obsidian_tabs", "Did you mean 'visible'?"),
        ("[limits]\nusd_per_day = inf", "limits.usd_per_day", "a number"),
        ("[limits]\ncalls_per_day = 1.5", "limits.calls_per_day", "a whole number"),
        (f"[limits]\ncalls_per_day = {10**30}", "limits.calls_per_day", "a whole number"),
        ('[schedule]\ndistill = "on_change"', "schedule.distill", "Did you mean 'on-change'?"),
        ('[schedule]\nprune = "0 25 * * *"', "schedule.prune", "the hour '25'"),
        ('[schedule]\nprune = "*/0 * * * *"', "schedule.prune", "the minute"),
        ('[folders]\ntrash = "../trash"', "folders.trash", "not a path"),
        ('[folders]\ntrash = "Inbox"', "folders.trash", "'folders.inbox'"),
        ('[hooks]\nbefore_write = "git commit -a"', "hooks.before_write", "write each word apart"),
        ("[engines.mine]", "engines.mine.kind", "is missing"),
        ('[engines.mine]\nkind = "claud"', "engines.mine.kind", "Did you mean 'claude'?"),
        ('[engines.mine]\nkind = ["pi"]', "engines.mine.kind", "must be one of"),
        ('[engines.pi]\nbase_url = "https://example.org"', "engines.pi.base_url", "does not apply"),
        ('[engines.pi]\nprivacy = "private"', "engines.pi.privacy", "cloud, zdr, local"),
        ('[engines.pi]\nescalate_to = "pi"', "engines.pi.escalate_to", "another engine"),
        ('[engines.pi]\nverify_with = "builtin"', "engines.pi.verify_with", "does not take the task"),
        ("[engines.pi]\nenv = { DEBUG = 1 }", "engines.pi.env", "quoted text"),
        ('[engines.hermes]\nprivacy = "local"', "engines.hermes.privacy", "process list"),
        (OPENAI + 'base_url = "localhost:11434"', "engines.o.base_url", "http://"),
        (PROGRAM + 'tasks = ["distil"]', "engines.j.tasks", "Did you mean 'distill'?"),
        (PROGRAM + 'verify = "always"', "engines.j.verify", 'add "verify" to its `tasks`'),
        (PROGRAM + '[engines.pi]\nverify_with = "j"', "engines.pi.verify_with", 'Add "verify"'),
    ],
)
def test_a_wrong_value_or_place_is_named_with_the_way_out(refusal_of, text, key, advice):
    said = refusal_of(text)
    assert f"'{key}'" in said and advice in said, said


@pytest.mark.parametrize("text", [SERVER + 'api_key_env = "sk-hunter2"', '[engines.pi]\npass_env = ["KEY=hunter2"]'])
def test_a_key_pasted_in_place_of_its_variable_is_refused_and_not_repeated(refusal_of, text):
    assert "environment variable" in (said := refusal_of(text)) and "hunter2" not in said


@pytest.mark.parametrize(
    ("content", "advice"),
    [
        ('root = "C:\\Users\\zoe"', "single quotes"),
        ('root = "C:\\notes"', "single quotes"),
        ("engine = “claude”", "typographic quotes"),
        ('engine =\u00a0"claude"', "non-breaking"),
        ("engine = claude", "Text goes in quotes"),
        ("[limits]\nusd_per_day = 2,5", "such as 2.5"),
        ('```toml\nengine = "pi"\n```', "``` lines"),
        ('engine = "pi"\nengine = "codex"\n', "line 2"),
        ('\nroot = "été"'.encode("cp1252"), "line 2 is not UTF-8"),
        (b"#" * (2 << 20), "over 1 MiB"),
        ("ignore = " + "[" * 5000, "too deeply"),
        ("ignore = " + "9" * 5000, "too long"),
    ],
    ids=lambda value: ascii(value[:20]),
)
def test_a_file_that_cannot_be_parsed_is_refused_with_its_cause(refusal_of, content, advice):
    assert advice in refusal_of(content)


@pytest.mark.parametrize("name", ["missing.toml", "."])
def test_a_named_file_must_be_readable(tmp_path, name):
    result = run_cli("config", "show", "--config", tmp_path / name)
    assert result.code == 78 and "cannot be read" in result.err


@pytest.mark.parametrize("command", ["status", "distill", "usage", "run", "reload"])
def test_every_command_refuses_it_and_writes_nothing(harness, command):
    harness.theme(incoming="todo: dig")
    harness.configure(watch={"quiet": 1})
    before = harness.snapshot()
    result = harness.run(command)
    assert (result.code, harness.snapshot()) == (78, before)
    assert "watch.quiet_seconds" in result.err
