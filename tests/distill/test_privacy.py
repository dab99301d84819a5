"""A theme reaches only an engine of its tier or stricter, in every call that a pass makes."""

import re
import threading

import pytest

from harnessd.system.sandbox import working_bubblewrap
from tests.engines import mock_api
from tests.engines.fakes import command_engine
from tests.engines.plans import NO_PLAN, VERIFYING, filing, tasks_of
from tests.engines.simulation import HOUR, Simulation
from tests.kit.harness import eventually, incoming, note_text, read

DRAFT = "the biopsy came back clear"


def private_theme(harness, tier="local", header=""):
    return harness.theme("health", header=f"privacy: {tier}\n{header}", incoming=DRAFT)


@pytest.mark.parametrize(
    ("theme", "engine", "is_sent"),
    [
        ("zdr", "cloud", False),
        ("local", "cloud", False),
        ("local", "zdr", False),
        ("locale", "zdr", False),
        ("zdr", "zdr", True),
        ("zdr", "local", True),
        ("local", "local", True),
    ],
)
def test_a_theme_goes_only_to_an_engine_of_its_tier_or_stricter(harness, theme, engine, is_sent):
    mine = harness.engine(privacy=engine)
    private_theme(harness, theme)
    before = harness.snapshot()

    result = harness.run("distill", "--json")

    assert (DRAFT in mine.heard(), harness.snapshot() != before) == (is_sent, is_sent)
    assert (result.code, result.json["notes"][0]["reason"]) == ((0, None) if is_sent else (75, "privacy"))


def test_each_tier_is_routed_to_its_engine_and_no_other_hears_of_it(harness):
    engines = {tier: harness.engine(tier, default=tier == "cloud", privacy=tier) for tier in ("cloud", "zdr", "local")}
    harness.configure(privacy={"zdr": "zdr", "local": "local"})
    names = {"cloud": "garden", "zdr": "mortgage", "local": "health"}
    for tier, name in names.items():
        harness.theme(name, header=f"privacy: {tier}", context=f"- A fact on {name}.", incoming=f"draft on {name}")

    assert harness.run("distill").code == 0

    for tier, engine in engines.items():
        assert [name for name in names.values() if name in engine.heard()] == [names[tier]]
    assert "health" not in harness.trashed() and "mortgage" not in harness.trashed()


def test_a_zdr_theme_with_no_route_of_its_own_takes_the_local_one(harness):
    cloud, local = harness.engine(), harness.engine("home", default=False, privacy="local")
    harness.configure(privacy={"local": "home"})
    private_theme(harness, "zdr")
    assert harness.run("distill").code == 0
    assert (cloud.requests(), tasks_of(local)) == ([], ["distill"])


def test_a_route_to_a_lax_engine_holds_the_note_and_builtin_does_not_step_in(harness):
    lax = harness.engine("lax", default=False)
    harness.configure(privacy={"local": "lax"})
    note = harness.theme("health", header="privacy: local", incoming="todo: book the scan")

    result = harness.run("distill")

    assert (result.code, lax.requests(), incoming(note)) == (75, [], "todo: book the scan")
    assert 'privacy = "local" in [engines.lax]' in result.text


def test_a_note_cannot_choose_an_engine_laxer_than_itself(harness):
    lax = harness.engine("lax", default=False)
    private_theme(harness, header="harnessd-engine: lax")
    assert (harness.run("distill").code, lax.requests()) == (75, [])


def test_a_server_on_this_machine_is_local_only_if_the_user_says_so(harness):
    private_theme(harness)
    with mock_api.serving() as api:
        table = {"kind": "openai", "base_url": api.url, "model": "m", "verify": "never"}
        harness.configure(engine="ollama", engines={"ollama": table})
        assert (harness.run("distill").code, api.received) == (75, [])
        harness.configure(engines={"ollama": table | {"privacy": "local"}})
        harness.run("distill")
    assert DRAFT in api.received[0].text


def test_a_lax_verifier_is_passed_over_for_the_themes_own_engine(harness):
    lax = harness.engine("lax", default=False, tasks=VERIFYING)
    mine = harness.engine(privacy="local", tasks=VERIFYING, verify_with="lax")
    mine.answers({"noise": ["b1"]})
    note = private_theme(harness)
    assert harness.run("distill").code == 0
    assert (lax.requests(), tasks_of(mine), incoming(note)) == ([], VERIFYING, "")


def test_a_check_that_is_required_and_may_not_be_made_holds_the_note_before_any_call(harness):
    lax = harness.engine("lax", default=False, tasks=VERIFYING)
    mine = harness.engine(privacy="local", verify="always", verify_with="lax")
    private_theme(harness)
    assert (harness.run("distill").code, lax.requests(), mine.requests()) == (75, [], [])
    assert harness.status("health")["reason"] == "privacy"


def test_escalation_never_goes_to_a_laxer_tier(harness):
    lax = harness.engine("lax", default=False, privacy="zdr")
    harness.engine(privacy="local", escalate_to="lax").answers({"entries": []})
    note = private_theme(harness)
    harness.run("distill")
    assert (lax.requests(), incoming(note)) == ([], DRAFT)


@pytest.mark.parametrize("first", [NO_PLAN, filing("Clear on 12 tests."), {"noise": ["b1"]}], ids=str)
def test_a_theme_made_private_during_a_call_gets_no_repair_check_or_escalation(harness, first):
    other = harness.engine("other", default=False, tasks=VERIFYING)
    mine = harness.engine(tasks=VERIFYING, escalate_to="other", verify_with="other")
    mine.answers(first)
    note = harness.theme("health", incoming=DRAFT)
    mine.gate.touch()

    def make_private():
        eventually(mine.requests)
        private_theme(harness)
        mine.gate.unlink()

    editing = threading.Thread(target=make_private)
    editing.start()
    result = harness.run("distill", "--json")
    editing.join()

    assert result.json["notes"][0]["reason"] == "privacy"
    assert (len(mine.requests()), other.requests(), incoming(note)) == (1, [], DRAFT)


def test_a_request_holds_the_three_sections_and_the_drafts_and_nothing_else_of_the_root(harness):
    engine = harness.engine(input="prompt")
    text = note_text(header="owner: unsent-header", context="- sent-item", incoming="sent-draft")
    harness.theme(text=text.replace("## Incoming", "## Journal\nunsent-section\n\n## Incoming"))
    harness.theme("taxes", context="- sent-summary\n- unsent-item")
    harness.theme("unsent-theme", header="privacy: zdr", context="- unsent-private")
    for path in ("garden/files/a.md", "0-dashboard/a.md", "1-inbox/a.md", "9-trash/trash.md", "USER.md"):
        harness.write(path, "unsent-file\n")

    harness.run("distill")

    assert set(re.findall(r"\w*sent-\w+", engine.heard())) == {"sent-item", "sent-draft", "sent-summary"}
    assert harness.base.name not in engine.heard()


@pytest.mark.skipif(not working_bubblewrap(), reason="needs bubblewrap")
def test_an_engine_that_guesses_the_root_finds_it_empty(harness):
    listing = "print(json.dumps({'stays': [{'block': 'b1', 'reason': f'it holds {os.listdir(sys.argv[1])}'}]}))"
    harness.configure(engine="mine", engines={"mine": command_engine(listing, harness.root)})
    harness.theme(incoming=DRAFT)
    assert "it holds []" in harness.run("distill").out


def test_a_secret_is_in_no_request_of_any_round(harness):
    key = "ghp_" + "aB3dE5gH7j" * 3 + "K9mN1p"
    other = harness.engine("other", default=False, tasks=VERIFYING)
    mine = harness.engine(escalate_to="other", verify_with="other", verify="always")
    mine.answers(filing("It is at [[seats]].", cites=["i1"]))
    other.answers(filing("The account is shared.", cites=["i1"]))
    note = harness.theme(context=f"- The token is {key}", incoming=f"the account is shared\n\nnew token {key}")

    harness.run("distill")

    assert (tasks_of(mine), tasks_of(other)) == (["distill", "distill"], VERIFYING)
    assert key not in mine.heard() + other.heard() + harness.trashed()
    assert read(note).count(key) == 2


def test_the_daemon_holds_a_private_theme_until_the_settings_give_it_an_engine(harness):
    cloud = harness.engine()
    note = private_theme(harness)
    daemon = Simulation(harness).run(5 * HOUR)
    assert (daemon.note("health")["reason"], daemon.passes) == ("privacy", [])
    assert daemon.notices and "health" not in str(daemon.notices)

    harness.engine("home", default=False, privacy="local")
    harness.configure(privacy={"local": "home"})
    daemon.controller.reconfigure(harness.config)
    daemon.run()

    assert (incoming(note), cloud.requests()) == ("", [])
