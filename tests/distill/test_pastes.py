"""An email or a chat is known by its form, at any length, and what its sender promises is not the person's task."""

import pytest

from harnessd.note.parse import parse_note
from harnessd.note.titles import Titles
from tests.engines.plans import VERIFYING, entry, verdicts
from tests.kit.harness import incoming, note_text, read

PROMISE = "I will send the quote on Monday."
EMAIL = f"Hi,\n\n{PROMISE}\n\nRegards,\nThe tile shop"
HEADED = f"From: Dana Wu <dana@example.org>\nSubject: Quote\n\n{PROMISE}"


def blocks(text):
    return parse_note(note_text(incoming=text).encode(), Titles()).blocks


@pytest.mark.parametrize(
    ("paste", "speaker"),
    [
        (EMAIL, "The tile shop"),
        (f"Dear Ms Roy,\n\n{PROMISE}\n\nKind regards,\n\nDana Wu", "Dana Wu"),
        (f"Hello! {PROMISE}\nThanks, Dana", "Dana"),
        (f"**From:** Dana Wu\n\n**Subject:** Quote\n\nHi,\n\n{PROMISE}\n\nBest,\nD", "Dana Wu"),
        ("De : Cabinet Morel\nObjet : devis\n\nJe vous enverrai le devis.\n\nCordialement,\nJ. Morel", "Cabinet Morel"),
        ("Sehr geehrte Frau Roy,\n\nich schicke das Angebot.\n\nMit freundlichen Grüßen\nJan Ott", "Jan Ott"),
        ("Hola:\n\nTe enviaré el presupuesto.\n\nUn saludo,\nAna", "Ana"),
        (f"Hi Zoe,\n\n{PROMISE}\n\nSam", "Sam"),
        (f"Hey Zoe\n{PROMISE}\n- Sam Lee x", "Sam Lee"),
        (f"Hi Zoe, {PROMISE} Cheers Sam", "Sam"),
        ("Hallo Zoe,\n\nich schicke dir morgen das Angebot.\n\nLG Max", "Max"),
        ("Salut Zoé,\n\nJe t'appelle demain.\n\nbises léa", "léa"),
        ("Hola Zoe:\n\nTe llamo mañana.\n\nAna", "Ana"),
        ("[12/03/2026, 10:02:11] Bo: ladder is in the van", "Bo"),
        ("12/03/2026, 10:02 - Bo: ladder?\n12/03/2026, 10:03 - Al: in the van", "Bo"),
        ("Ann: can you bring it?\n\nBo: I will\n\nAnn: thanks", "Ann"),
        ("Ann Lee  10:02 AM\ncan you bring it?\n\nBo  10:03 AM\nI will\n\nAnn Lee  10:04 AM\nthanks", "Ann Lee"),
    ],
)
def test_a_short_paste_ends_with_its_form_and_the_jottings_around_it_are_the_persons(paste, speaker):
    before, *pasted, after = blocks(f"buy grout\n\n{paste}\n\nask about the sealant")
    assert [block.in_paste for block in (before, after)] == [False, False]
    assert all(block.in_paste for block in pasted) and pasted[0].speaker == speaker


@pytest.mark.parametrize(
    "paste",
    [
        HEADED,
        f"On 3 May 2026, Dana Wu wrote:\n> {PROMISE}",
        "Me: how do I heat it?\n\nChatGPT: So.\n\nFit a heat pump.",
    ],
)
def test_one_with_no_closing_form_runs_to_a_block_that_the_person_marked(paste):
    *pasted, mine = blocks(f"{paste}\n\ntodo: buy grout")
    assert all(block.in_paste for block in pasted) and not mine.in_paste


@pytest.mark.parametrize(
    "jottings",
    [
        "From: Paris\nTo: Lyon\nDate: 3 May",
        "User: admin\nModel: X200",
        "Kitchen: paint\n\nHall: tiles\n\nKitchen: lights\n\nHall: mat",
        "hi-fi needs a cable\n\nhello fresh box is paused\n\nbuy grout",
        "14:32 Plumber: came\n15:10 Roofer: did you call?",
        "Subject: maths",
        "hi-vis vest for Sam\n\nI need boots\n\nthanks",
        "hi vis vest for Sam\n\nbuy grout\n\nLG TV",
        "Hello Fresh\n\ncancel the box\n\nMilk",
        "hello fresh box is paused\n\nI need grout\n\nSam",
    ],
)
def test_jottings_that_look_a_little_like_one_are_no_paste(jottings):
    assert not any(block.in_paste for block in blocks(jottings))


@pytest.mark.parametrize("email", [EMAIL, HEADED])
def test_builtin_leaves_an_email_whole(harness, email):
    harness.configure(engines={"builtin": {"guess": True}})
    note = harness.theme(incoming=f"{email}\n\ntodo: buy grout")
    harness.run("distill")
    assert (incoming(note), read(note).count("- [ ]")) == (email, 1)


@pytest.mark.parametrize("settings", [{"tasks": VERIFYING}, {}, {"wording": "verbatim"}], ids=str)
def test_a_plan_that_makes_the_senders_promise_a_task_gives_way_to_the_whole_email(harness, settings):
    engine = harness.engine(**settings)
    engine.answers({"entries": [entry("Send the quote on Monday.", "b2", "actions")], "noise": ["b1", "b3"]})
    engine.answers(verdicts(refused=["b1"]), task="verify")
    note = harness.theme(incoming=EMAIL)
    harness.run("distill")
    assert read(note) == note_text(context=f"- Hi,\n\n  {PROMISE}\n\n  Regards,\n  The tile shop")
    assert all("promises" in request["checks"][0]["questions"][0] for request in engine.requests("verify"))


def test_what_an_email_asks_of_the_person_is_their_task_and_its_addresses_may_go(harness):
    plan = {"entries": [entry("Pay Dana the deposit.", "b2", "actions")], "noise": ["b1"]}
    harness.engine(tasks=VERIFYING).answers(plan)
    note = harness.theme(incoming=f"{HEADED} Please pay the deposit.")
    harness.run("distill")
    assert read(note) == note_text(actions="- [ ] Pay Dana the deposit.")


def test_a_paste_waits_as_one_and_the_advice_files_it_whole(harness):
    note = harness.theme(incoming=EMAIL)
    assert harness.run("distill").out.count("`harnessd place ID context`") == 1
    (waiting,) = harness.run("waiting", "--json").json["blocks"]
    assert (waiting["text"], harness.status("garden")["incoming"]) == (EMAIL, 1)
    assert harness.run("place", waiting["id"], "context").code == 0
    assert read(note) == note_text(context=f"- Hi,\n\n  {PROMISE}\n\n  Regards,\n  The tile shop")
    harness.run("undo", "--yes")
    assert incoming(note) == EMAIL


@pytest.mark.parametrize("undo", ["pass", "change"])
def test_a_jotted_document_is_placed_whole_with_a_link_that_works(harness, undo):
    roof, mail = harness.theme("areas/roof"), harness.base / "my quote.eml"
    mail.write_text(f"{HEADED}\n\nSee [the terms](legal/terms.html).\n\nClause 2.\n")
    harness.run("jot", "--file", mail)
    harness.run("distill")
    (waiting,) = harness.run("waiting", "--json").json["blocks"]
    assert harness.run("place", waiting["id"], "@roof").code == 0
    assert "(../../files/my%20quote.eml)" in read(roof) and (roof.parent / "../../files/my quote.eml").exists()
    assert [each["theme"] for each in harness.run("waiting", "--all", "--json").json["blocks"]] == ["roof"]

    change = harness.run("history", "--json").json["changes"][1]["id"]
    assert harness.run("undo", "--yes", *(["--change", change] if undo == "change" else [])).code == 0
    (back,) = harness.run("waiting", "--all", "--json").json["blocks"]
    assert (back["theme"], back["id"]) == ("jottings", waiting["id"])


def test_an_email_under_an_address_is_still_an_email_where_it_arrives(harness):
    harness.configure(engines={"builtin": {"guess": True}})
    roof, _ = harness.theme("roof"), harness.theme(incoming=f"@roof\n\n{EMAIL}")
    harness.run("distill")
    assert incoming(roof) == f"@roof\n\n{EMAIL}"
