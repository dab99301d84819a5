"""What happens to a note while its pass waits for a turn, or gathers batches."""

import subprocess

import pytest

from tests.kit import engine as scripted
from tests.kit.harness import incoming

BACKLOG = "\n\n".join(f"draft{number} {'word ' * 99}end" for number in range(4))


@pytest.fixture
def on_request(monkeypatch):
    """The function is given each request, and may answer in the engine's place."""
    usual = scripted.usual_answer
    return lambda act: monkeypatch.setattr(scripted, "usual_answer", lambda request: act(request) or usual(request))


def asked_about(engine, theme):
    requests = (request for request in engine.requests("distill") if request["theme"] == theme)
    return [block["text"].split()[0] for request in requests for block in request["blocks"]]


def ignore(note):
    note.write_bytes(note.read_bytes().replace(b"status: active", b"status: active\nharnessd: ignore"))


def archive(note):
    note.write_bytes(note.read_bytes().replace(b"status: active", b"status: archived"))


def lock(note):
    note.with_suffix(".md.lock").touch()


@pytest.mark.parametrize("options", [(), ("--dry-run",)], ids=["real", "dry"])
@pytest.mark.parametrize(("change", "code"), [(ignore, 0), (archive, 0), (lock, 75)])
def test_a_note_that_is_withdrawn_or_held_between_turns_is_not_sent_again(harness, on_request, change, code, options):
    engine = harness.engine(max_input_chars=1500)
    note = harness.theme("aaa", incoming=BACKLOG)
    harness.theme("bbb", incoming="one")
    on_request(lambda request: request["theme"] == "bbb" and change(note))

    assert (harness.run("distill", *options).code, asked_about(engine, "aaa")) == (code, ["draft0"])


def test_a_draft_that_another_process_left_between_turns_is_not_paid_for_again(harness, on_request):
    engine = harness.engine(max_input_chars=1500)
    harness.theme("aaa", incoming=BACKLOG)
    harness.theme("bbb", incoming="one")

    def act(request):
        if request["theme"] == "bbb":
            engine.answers({"stays": [{"block": "b1"}]})
            subprocess.run(harness.command("distill", "aaa"), capture_output=True, check=False)

    on_request(act)
    harness.run("distill")

    assert asked_about(engine, "aaa") == ["draft0", "draft1", "draft2", "draft3"]


def test_twins_are_all_filed_across_turns(harness):
    harness.engine(max_input_chars=1500)
    notes = [harness.theme(name, incoming="\n\n".join([f"{'word ' * 99}end"] * 4)) for name in ("aaa", "bbb")]

    assert (harness.run("distill").code, [incoming(note) for note in notes]) == (0, ["", ""])


@pytest.mark.parametrize("is_held", [False, True], ids=["edited", "held"])
def test_gathering_stops_when_the_note_is_edited_or_held(harness, on_request, is_held):
    engine = harness.engine(max_input_chars=3000)
    harness.theme("health", header="privacy: local")
    note = harness.theme(incoming="\n\n".join(f"draft{number} {'word ' * 20}end" for number in range(150)))

    def act(request):
        if any(block["text"].startswith("draft80 ") for block in request.get("blocks", ())):
            lock(note) if is_held else note.write_bytes(note.read_bytes().replace(b"draft140", b"@health draft140"))

    on_request(act)
    harness.run("distill", "garden")

    assert "draft80" in asked_about(engine, "garden")
    assert "draft140" not in asked_about(engine, "garden")


def test_plans_that_clash_cost_one_batch_more_and_no_more(harness, on_request):
    engine = harness.engine(max_input_chars=3000)
    drafts = "\n\n".join(f"draft{number}" for number in range(400))
    harness.theme(actions="- [ ] rake", incoming=drafts)

    def act(request):
        if request["task"] != "distill":
            return None
        if "i1" not in (item["id"] for item in request["items"]):
            return {"stays": [{"block": block["id"]} for block in request["blocks"]]}
        first, *others = request["blocks"]
        added = {"section": "actions", "text": first["text"], "blocks": [first["id"]], "append_to": "i1"}
        return {"entries": [added], "stays": [{"block": block["id"]} for block in others]}

    on_request(act)
    harness.run("distill")

    largest = max(len(request["blocks"]) for request in engine.requests("distill"))
    assert 400 < len(asked_about(engine, "garden")) <= 400 + largest
