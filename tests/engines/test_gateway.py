"""Nothing reaches an engine or an agent that may not, whatever path built the request."""

import pytest

from harnessd.engines.gateway import Subject, ask_engine
from harnessd.plan.question import Question
from harnessd.plan.schema import PROTOCOL, Plan, Request, RequestBlock
from harnessd.workspace import Workspace
from tests.kit.harness import ALL_TASKS, incoming, note_text, read
from tests.kit.mcp import drive


@pytest.fixture
def engine(harness):
    harness.configure(privacy={"local": "builtin"})
    return harness.engine(tasks=ALL_TASKS)


def files_with(harness, words):
    return {path for path, (data, _) in harness.snapshot().items() if words.encode() in data}


def test_a_request_that_no_caller_has_masked_is_cleared_all_the_same(harness, engine):
    harness.theme("health", header="privacy: local")
    workspace = Workspace(harness.config)
    blocks = (
        RequestBlock("b1", "", "wifi password: Tr0ub4dor&3"),
        RequestBlock("b2", "", "fine\n\n@health scan\nlate"),
    )
    request = Request(
        protocol=PROTOCOL, task="distill", theme="a", rules="PIN 4821", themes=(), items=(), blocks=blocks
    )

    ask_engine(workspace, "mine", Subject(workspace.surveyor.survey()), Question("distill", request, Plan))

    assert [words for words in ("Tr0ub", "4821", "scan", "late", "fine") if words in engine.heard()] == ["fine"]


@pytest.mark.parametrize("options", [[], ["--dry-run"]])
def test_blocks_that_join_into_one_with_a_secret_are_not_sent(harness, engine, options):
    harness.theme("reno", incoming="wifi password: Tr0ub4dor&3, and for the rest:\n\ncall the plumber\n\n- PIN 4821")
    harness.run("distill", *options)
    assert [[block["text"] for block in each["blocks"]] for each in engine.requests()] == [["call the plumber"]]


PRIVATE = note_text("health", header="privacy: local")
PARENTS = {
    "no status": ("health.md", PRIVATE.replace("status: active\n", "")),
    "a misspelt status": ("health.md", PRIVATE.replace("status", "stauts")),
    "no opening": ("health.md", PRIVATE[4:]),
    "no closing": ("health.md", PRIVATE.replace("status: active\n", "").replace("local\n---", "local")),
    "a line above": ("health.md", f"call the lab\n{PRIVATE}"),
    "no status, and invalid": ("health.md", "---\nprivacy: local\na: [\n---\n"),
    "no status, in UTF-16": ("health.md", "---\nprivacy: local\n---\n".encode("utf-16")),
    "only its rules": ("health.md", "### Rules for agents\n- Confidential: never send this to a cloud model.\n"),
    "empty": ("health.md", ""),
    "blank": ("health.md", "\n"),
    "zeroed by a crash": ("health.md", bytes(80)),
    "encrypted": ("health.md", b"\x01\x02" + bytes(range(128, 250))),
    "cut after a blank line": ("health.md", "---\ntitle: x\n\npriv"),
    "cut short": ("health.md", PRIVATE[:7]),
    "a paste above": ("health.md", "a line\n\n" * 70 + PRIVATE.replace("privacy", "\n# mine\nprivacy")),
    "a stray ruler": ("health.md", PRIVATE.replace("active\n", "active\n---\n").replace("status", "stauts")),
    "renamed and damaged": ("index.md", PRIVATE.replace("status", "stauts")),
    "only a backup": ("health.md~", PRIVATE),
    "renamed": ("health-2026.md", PRIVATE),
    "named anew": ("Doctors.md", PRIVATE),
    "a conflict copy": ("health.sync-conflict-20260101-101010-ABCDEFG.md", PRIVATE),
}


@pytest.mark.parametrize(("name", "text"), PARENTS.values(), ids=PARENTS)
def test_a_theme_stays_private_while_a_file_above_it_may_say_so(harness, engine, name, text):
    harness.write(f"health/{name}", text)
    harness.theme("health/2026/scan", incoming="todo: book the MRI"), harness.theme("reno", incoming="buy nails")

    assert harness.run("distill").code == 0

    assert "MRI" not in engine.heard() and "scan" not in engine.heard() and "buy nails" in engine.heard()
    assert all(path.startswith("health/2026/scan/") for path in files_with(harness, "MRI"))
    warnings = harness.run("status", "--json").json["warnings"]
    assert [each["path"] for each in warnings if each["code"] == "private-parent"] == [f"health/{name}"]


def test_ordinary_notes_in_a_folder_of_themes_make_nothing_private(harness, engine):
    harness.write("projects/projects.md", "# Projects\n\nPrivacy: the hedge needs to be higher.\n")
    harness.write("projects/Untitled.md", ""), harness.write("projects/draft.md", "---\nstatus: a: b\n---\n")
    harness.theme("projects/reno", incoming="buy nails")
    (
        harness.write("areas/areas.md", "---\n# Привет, мир\n".encode("cp1251")),
        harness.theme("areas/car", incoming="buy oil"),
    )
    harness.run("distill")
    assert "buy nails" in engine.heard() and "buy oil" in engine.heard()


HEADERS = {
    "privacy: cloud-never": "local",
    "privacy: cloud\nprivacy: local": "local",
    "  privacy: local": "local",
    "{privacy: local}": "local",
    "privacy: local\na: [": "local",
    "privacy:\n- cloud": "cloud",
}


@pytest.mark.parametrize("has_status", [True, False])
@pytest.mark.parametrize(("header", "tier"), HEADERS.items())
def test_fold_and_adopt_read_privacy_as_a_note_does(harness, engine, header, tier, has_status):
    if has_status:
        indent = "  " if header.startswith(" ") else ""
        header = header.replace("{", "{status: active, ") if "{" in header else f"{indent}status: active\n{header}"
        harness.theme("proof", text=f"---\n{header}\n---\n## Incoming\n")
        assert harness.run("list", "--json").json["themes"][0]["privacy"] == tier
    note, text = harness.theme("reno"), f"---\n{header}\n---\nthe MRI was clear\n"
    harness.write("reno/memo.md", text), harness.write("old/diary/day.md", text), harness.write("old/car/a.md", "oil")
    engine.answers({"themes": []}, task="adopt")

    harness.run("fold", "reno", "--yes"), harness.run("adopt", harness.root / "old", "--yes", "--dry-run")

    assert "oil" in engine.heard()
    assert ("MRI" in read(note), "MRI" in engine.heard()) == (tier == "cloud",) * 2


ADDRESSED = ["@health MRI", "todo: @health MRI", "- [ ] @health MRI", "@hea MRI", "idea: [[health]]: MRI"]


@pytest.mark.parametrize("draft", ADDRESSED)
def test_a_block_addressed_to_a_private_theme_reaches_it_with_no_engine_and_no_shared_trash(harness, engine, draft):
    reno, health = harness.theme("reno", incoming=f"{draft}\n\nbuy nails"), harness.theme("health", text=PRIVATE)

    assert harness.run("distill", "reno").code == 0

    assert (incoming(reno), incoming(health)) == ("", draft)
    assert "MRI" not in engine.heard() and all(path.startswith("health/") for path in files_with(harness, "MRI"))
    harness.run("undo", "reno", "--yes")
    assert (incoming(reno), incoming(health)) == (f"{draft}\n\nbuy nails", "") and "MRI" not in harness.trashed()


NAMING = ["- errands\n  - @health MRI", "book the MRI, cc @Health", "**[[health#Context]]**: MRI", "_@health_ MRI"]


@pytest.mark.parametrize("draft", NAMING)
def test_one_that_only_names_it_stays_and_says_what_to_type(harness, engine, draft):
    reno = harness.theme("reno", incoming=draft)
    harness.theme("health", text=PRIVATE)
    assert "Start it with @health" in harness.run("distill").out
    assert "MRI" in incoming(reno) and engine.requests() == []


def test_a_private_theme_sends_nothing_to_a_laxer_one(harness, engine):
    health, tax = (
        harness.theme("health", incoming="@tax MRI", header="privacy: local"),
        harness.theme("tax", header="privacy: zdr"),
    )
    harness.run("distill")
    assert (incoming(health), incoming(tax)) == ("@tax MRI", "")


@pytest.mark.parametrize("is_held", [False, True])
def test_the_copy_of_a_capture_addressed_to_it_is_in_its_own_trash(harness, engine, is_held):
    harness.theme("reno"), harness.theme("health", text=PRIVATE)
    if is_held:
        harness.write("reno/reno.md.lock", "")

    harness.run("capture", "reno", "--spool", "@health MRI is clear\n\nbuy nails")

    found = files_with(harness, "MRI") - {"reno/reno.md"}
    assert found and all(path.startswith("health/9-trash/") for path in found)
    assert not harness.config.places.spool.exists() and ("buy nails" in harness.trashed()) != is_held


def test_an_item_addressed_to_it_is_shown_to_no_engine_or_agent_and_is_not_replaced(harness, engine):
    item = "- [ ] @health book the MRI\n  - left knee"
    reno = harness.theme("reno", actions=f"{item}\n- [ ] buy nails", incoming="never mind")
    harness.theme("health", text=PRIVATE)
    engine.answers({"entries": [{"section": "actions", "text": "never mind", "blocks": ["b1"], "replaces": ["i1"]}]})

    said = "".join(harness.run(*words, "reno").out for words in (["brief"], ["blocks", "--json"], ["distill"]))

    assert "buy nails" in said and "buy nails" in engine.heard() and item in read(reno)
    assert not [words for words in ("MRI", "knee", "health") if words in said + engine.heard()]
    assert "MRI" in harness.run("brief", "reno", "--privacy", "local").out


def test_a_second_front_matter_or_a_conflict_copy_does_not_make_it_public(harness, engine):
    harness.theme("health", text=f"---\nstatus: active\n---\n{PRIVATE}")
    harness.theme("tax"), harness.write("tax/tax.sync-conflict-20260101-101010-ABCDEFG.md", PRIVATE)
    harness.theme("health/scan"), harness.theme("tax/2026")
    tiers = {each["name"]: each["privacy"] for each in harness.run("list", "--json").json["themes"]}
    assert tiers == {"health": "local", "scan": "local", "tax": "cloud", "2026": "local"}


def test_text_addressed_to_a_private_theme_whose_note_is_damaged_goes_nowhere(harness, engine):
    reno = harness.theme("reno", incoming="@health MRI")
    harness.write("health/health.md", f"a line\n{PRIVATE}")
    harness.run("distill"), harness.run("capture", "reno", "@health MRI again")
    assert "MRI" in incoming(reno) and "MRI" not in engine.heard() + harness.trashed()


def test_an_agent_sees_no_part_of_an_addressed_block(harness, engine):
    (
        harness.theme("reno", incoming="@health scan:\n- left knee\n\n---\n\nbuy nails"),
        harness.theme("health", text=PRIVATE),
    )

    async def script(call, _client):
        said = await call("show", name="reno") + await call("search", text="knee") + await call("brief", name="reno")
        assert "buy nails" in said and "knee" not in said

    drive(harness, script)
