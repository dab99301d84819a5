"""What the pages show and do, without a browser."""

import shutil
import signal
import socket
import sys
from urllib.parse import quote

import pytest

from harnessd.web import markup, reviews
from tests.kit.harness import append, eventually, incoming, read
from tests.kit.web import Visitor, started

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="It needs signals, or a script as a program")


def test_empty_pages_say_what_to_do(site):
    assert "harnessd new" in site.get("/").text and "harnessd track" in site.get("/themes").text
    assert "Jot something" in site.get("/history").text
    assert "Show all changes" in site.get("/history?find=absent").text


def test_a_jotting_is_kept_even_when_its_note_is_held(harness, site):
    note = harness.theme()
    assert "Kept in garden" in site.post("/jot", text="@garden todo: dig\r\nthe bed").text
    assert incoming(note) == "todo: dig\nthe bed"
    lock = harness.write("garden/garden.md.lock", "")
    assert "garden cannot be written just now" in site.post("/jot", text="@garden idea: a pond").text
    assert "garden.md.lock" in site.get("/").text
    lock.unlink()
    site.press("/", "File now")
    site.press(site.theme("garden"), "Apply")
    assert "- a pond" in read(note) and not incoming(note)


def test_a_jotting_that_waits_for_a_clean_note_is_not_forgotten(harness, site):
    note, lock = harness.theme(), harness.write("garden/garden.md.lock", "")
    site.post("/jot", text="@garden clay soil")
    assert "cannot be written just now" in site.press("/", "File now").text
    lock.unlink()
    site.press("/", "File now")
    assert incoming(note) == "clay soil" and "Kept aside" not in site.get("/").text


def test_an_action_says_that_it_met_a_held_or_a_changed_note(harness, site):
    note = harness.theme(actions="- [ ] dig\n- [ ] weed")
    page = site.get(site.theme("garden"))
    lock = harness.write("garden/garden.md.lock", "")
    answer = site.press(page, "Tick: dig")
    assert (
        answer.code == 409
        and "cannot be written just now, so nothing was changed" in answer.text
        and "garden.md.lock" in answer.text
    )
    lock.unlink()
    note.write_bytes((edited := read(note).replace("- [ ] dig", "- [ ] sow\n- [ ] dig deeper")).encode())
    answer = site.press(page, "Tick: dig")
    assert answer.code == 409 and "changed meanwhile" in answer.text and read(note) == edited
    site.press(page, "Tick: weed")
    assert read(note) == edited.replace("[ ] weed", "[x] weed")


@pytest.mark.parametrize(("opening", "ending"), [("", "\n"), ("\ufeff", "\r\n")])
def test_a_box_ticks_its_own_line_in_any_part_of_a_long_note(harness, site, monkeypatch, opening, ending):
    monkeypatch.setattr(markup, "PART_CHARS", 200)
    tasks = "".join(f"- [ ] task {number}.\n  - [ ] step {number}.\n" for number in range(20))
    note = harness.theme(actions=f"```\n- [ ] an example\n```\n{tasks}", context="- an odd\u2028line\fbreak")
    note.write_bytes((before := opening + read(note).replace("\n", ending)).encode())
    page = site.get(site.theme("garden"))
    assert "Tick: an example" not in page.html and "status: active" not in page.text
    while "step 17." not in page.text:
        page = site.get(page.link("Next"))
    site.press(page, "Tick: step 17.")
    assert read(note) == before.replace("[ ] step 17.", "[x] step 17.")
    line = before[: before.index("task 19.")].count("\n") + 1
    assert f'id="L{line}"' in site.get(f"{site.theme('garden')}?line={line}").html


def test_links_lead_to_themes_notes_and_files(harness, site):
    harness.theme("roof", context="- slate")
    harness.write("notes/Old plan.md", "the old plan"), harness.write("garden/files/été 1.pdf", "%PDF-1.4")
    harness.write("garden/files/bed.png", b"\x89PNG\0"), harness.write("garden/files/a.svg", "<svg><script/></svg>")
    links = "[[Roof#Context|up]] [[old plan]] [bill](files/%C3%A9t%C3%A9%201.pdf) [[a.svg]] [[unwritten]] ![[bed.png]]"
    harness.theme(context=f"- {links} https://example.invalid/a_(b).")
    page = site.get(site.theme("garden"))

    assert "slate" in site.get(page.link("up")).text and "the old plan" in site.get(page.link("old plan")).text
    assert site.get(page.link("bill")).headers["content-disposition"].startswith("attachment")
    assert "&lt;svg&gt;" in site.get(page.link("a.svg")).html
    assert site.get(page.elements("img")[-1]["src"]).headers["content-type"] == "image/png"
    assert site.get(page.link("unwritten")).code == 404
    assert page.link("https://example.invalid/a_(b)") == "https://example.invalid/a_(b)"


@posix_only
def test_a_note_opens_in_the_systems_editor_or_in_obsidian(harness, site, monkeypatch):
    note, opened = harness.theme("a b"), harness.base / "opened"
    monkeypatch.setenv("PATH", str(harness.base))
    assert "No program is set" in site.press(site.theme("a b"), "Open in your editor").text
    for name in ("xdg-open", "open"):
        (harness.base / name).write_text(f'#!/bin/sh\nprintf %s "$1" > "{opened}"\n')
        (harness.base / name).chmod(0o700)
    site.press(site.theme("a b"), "Open in your editor")
    assert eventually(lambda: opened.exists() and read(opened)) == str(note)
    harness.write("a b/files/run.sh", "")
    assert site.post("/open", path="a b/files/run.sh").code == 400
    (harness.root / ".obsidian").mkdir()
    assert site.get(site.theme("a b")).link("Open in Obsidian") == f"obsidian://open?path={quote(str(note), safe='')}"


def proposal(site):
    path = site.theme("garden")
    site.press(path, "File now")
    return eventually(lambda: "proposed" in (page := site.get(path)).text and page)


def test_a_review_makes_what_was_accepted_and_pays_once(harness, site):
    engine, note = harness.engine(), harness.theme(incoming="clay soil\n\nfull sun")
    before, page = harness.snapshot(), proposal(site)
    site.post("/file-now", theme=site.theme("garden").rpartition("/")[2])
    assert harness.snapshot() == before

    assert "1 to Context" in site.press(page, "Apply", leaving=[0]).text

    assert "- full sun" in read(note) and incoming(note) == "clay soil" and len(engine.requests()) == 1
    assert "no longer open" in site.press(page, "Apply").text and incoming(note) == "clay soil"
    assert "You left it" in site.get("/").text


def test_a_review_says_that_the_note_changed_and_does_not_pay_again(harness, site):
    engine, note = harness.engine(), harness.theme(incoming="clay soil")
    page = proposal(site)
    note.write_bytes((edited := read(note).replace("## Ideas\n", "## Ideas\n- a pond\n")).encode())
    assert "has changed since this was proposed" in site.get(site.theme("garden")).text

    answer = site.press(page, "Apply")

    assert answer.code == 409 and "changed meanwhile" in answer.text and read(note) == edited
    site.press(site.theme("garden"), "File now")
    assert "- clay soil" in read(note) and "- a pond" in read(note) and len(engine.requests()) == 1


def test_a_review_that_is_put_off_or_lapses_is_not_paid_for_again(harness, site, monkeypatch):
    engine, note = harness.engine(), harness.theme(incoming="clay soil")
    assert "put off" in site.press(old := proposal(site), "Not now").text
    with monkeypatch.context() as patch:
        patch.setattr(reviews, "ANSWER_SECONDS", 0)
        answer = site.press(site.theme("garden"), "File now")
        eventually(lambda: "put off" in answer.text or site.press(site.theme("garden"), "OK"))
    page = proposal(site)
    assert site.press(old, "Apply").code == 409 and incoming(note) == "clay soil"
    site.press(page, "Apply")
    assert not incoming(note) and len(engine.requests()) == 1


def test_the_page_hears_the_daemon_which_leaves_a_note_under_review_alone(harness, site):
    engine, note = harness.engine(), harness.theme(incoming="clay soil")
    page, daemon, heard = proposal(site), harness.daemon(), site.get("/next-change").text
    roof = harness.theme("roof", incoming="slate")
    eventually(lambda: not incoming(roof) and daemon.note("garden"))
    eventually(lambda: site.get(f"/next-change?since={heard}").text != heard)
    site.press(page, "Apply")
    assert "- clay soil" in read(note) and [request["theme"] for request in engine.requests()] == ["garden", "roof"]


def test_an_undo_does_not_wait_for_a_review_of_its_note(harness, site):
    note = harness.theme(incoming="todo: dig")
    harness.run("distill")
    append(note, "idea: a pond\n")
    proposal(site)
    assert site.press("/history", "Undo").code == 200 and "todo: dig" in incoming(note)


def test_a_failing_engine_is_named_with_its_remedy(harness, site):
    harness.engine().answers({"exit": 1})
    harness.theme(incoming="clay soil")
    assert "The engine 'mine'" in site.press("/", "File now").text
    assert "The engine failed" in site.get("/").text and "Try again" in site.get("/").text


def test_long_lists_are_paged_and_history_is_filtered(harness, site):
    for number in range(55):
        harness.theme(f"bed-{number:02}")
    harness.theme(incoming="".join(f"todo: sow row {number}.\n\n@nowhere stray {number}.\n\n" for number in range(30)))
    harness.theme("roof", incoming="idea: slate")
    harness.run("distill")

    def through(path, label, word):
        pages = [site.get(path)]
        while label in [each["text"] for each in pages[-1].elements("a")]:
            pages.append(site.get(pages[-1].link(label)))
        return [page.text.count(word) for page in pages]

    assert through("/themes", "Next", "No open task") == [50, 6]
    assert through("/", "Next", "@nowhere stray") == [10, 10, 10]
    assert through("/history?theme=garden", "Older", "You wrote") == [25, 5]
    assert through("/history?find=row+17.", "Older", "You wrote") == [1]
    assert through("/history?fate=noise", "Older", "You wrote") == [0]
    assert "Did you mean 'roof'" in site.get("/history?theme=rooof").text


def test_a_word_of_many_notes_is_found_in_what_a_draft_became(harness, site):
    for number in range(25):
        harness.theme(f"bed-{number}", context="- noted long ago")
    harness.configure(relative_dates="noted")
    harness.theme(incoming="@bed-7 todo: dig tomorrow")
    harness.run("distill")
    assert site.get("/history?find=noted").text.count("You wrote") == 2


def test_changed_words_are_marked():
    was, now = markup.compared(["todo: call <Al> at 9"], ["- [ ] call <Al> at 10 sharp"])
    assert was == ["<del>todo:</del> call &lt;Al&gt; at <del>9</del>"]
    assert now == ["call &lt;Al&gt; at <ins>10 sharp</ins>"]


def test_it_follows_the_settings_and_outlasts_a_bad_file_or_a_missing_root(harness, site):
    engine = harness.engine()
    harness.theme(incoming="todo: dig")
    site.get("/")
    harness.configure(engine="builtin")
    site.press(proposal(site), "Apply")
    assert engine.requests() == []
    harness.configure(colour="blue")
    assert "colour" in site.get("/").text
    harness.configure(colour=None)
    csrf = site.csrf()
    shutil.move(harness.root, away := harness.base / "away")
    assert "Mount its drive" in site.get("/").text
    assert site.ask("POST", "/jot", f"csrf={csrf}&text=a+thought").code == 200
    shutil.move(away, harness.root)
    harness.run("distill")
    assert "a thought" in read(harness.root / "jottings.md")


def test_the_engine_page_says_where_text_goes_and_what_was_used(harness, site):
    harness.engine()
    harness.theme(incoming="clay soil"), harness.theme("health", header="privacy: local")
    harness.run("distill")
    text = eventually(lambda: "is valid" in (page := site.get("/engine")).text and page).text
    assert "Text goes to the program" in text and "1 of 200" in text and "1 private theme (local)" in text


@posix_only
def test_the_command_prints_its_address_opens_it_once_and_logs_nothing(harness, monkeypatch):
    browser, opened = harness.base / "browser", harness.base / "opened"
    browser.write_text(f'#!/bin/sh\nprintf %s "$1" > "{opened}"\n')
    browser.chmod(0o700)
    monkeypatch.setenv("BROWSER", str(browser))
    with started(harness.command("web", "--json")) as (process, url):
        launch = eventually(lambda: opened.exists() and read(opened))
        visitor = Visitor(launch)
        assert url.startswith("http://127.0.0.1:") and launch != url
        assert visitor.get("/?" + launch.partition("?")[2], Cookie=None).code == 403
        assert Visitor(url).get("/").code == 200
        process.send_signal(signal.SIGINT)
        assert (process.wait(), process.stdout.read(), process.stderr.read()) == (0, "", "")


def test_a_port_that_is_taken_is_named(harness):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = harness.run("web", "--no-browser", "--port", port := taken.getsockname()[1])
    assert result.code == 1 and f"Port {port} cannot be used" in result.err
