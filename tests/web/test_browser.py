"""Each action in a real Chromium, against the real command, with the files on disk as the proof."""

import os
import sys
from contextlib import ExitStack
from datetime import date
from pathlib import Path

import pytest

from tests.kit.harness import append, eventually, incoming, read
from tests.kit.web import Visitor, started

pytestmark = pytest.mark.browser


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=os.environ["CHROMIUM"])


@pytest.fixture
def visit(browser, harness):
    """Opens the page. A script's error, a breach of the policy or a request to elsewhere fails the test."""
    faults = []

    def visit(command=None, **options):
        process, url = stack.enter_context(started(command or harness.command("web", "--no-browser")))
        home = url.partition("/?")[0]
        page = stack.enter_context(browser.new_context(base_url=home, **options)).new_page()
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        page.on("request", lambda request: request.url.startswith(home) or faults.append(request.url))
        page.goto(url)
        page.wait_for_url(f"{home}/")
        page.server = process
        return page

    with ExitStack() as stack:
        yield visit
    assert faults == []


def button(within, name):
    return within.get_by_role("button", name=name).first


def told(page, words):
    page.locator("#notices", has_text=words).wait_for()
    page.evaluate("document.querySelector('#notices button')?.click()")


def section(note, title):
    return read(note).partition(f"## {title}\n")[2].partition("\n## ")[0].strip()


def test_jotting_and_what_is_typed_outlasts_an_update_a_visit_and_the_server(harness, visit):
    note, page = harness.theme(), visit()
    page.keyboard.type("/@garden todo: dig")
    page.keyboard.press("Control+Enter")
    told(page, "Kept in garden")
    assert incoming(note) == "todo: dig" and page.input_value("#jotting") == ""

    page.locator("#jotting").press_sequentially("half a thoght")
    page.keyboard.press("ArrowLeft"), page.keyboard.press("ArrowLeft"), page.keyboard.press("ArrowLeft")
    harness.theme("roof", actions=f"- [ ] fix the slate 📅 {date.today()}")
    page.locator("#agenda").get_by_text("fix the slate").wait_for()
    page.keyboard.type("u")
    page.goto("/history"), page.goto("/")
    assert page.input_value("#jotting") == "half a thought"
    button(page, "Jot").click()
    told(page, "Kept in jottings.md")
    assert incoming(harness.root / "jottings.md") == "half a thought"

    page.fill("#jotting", "one more")
    page.server.terminate(), page.server.wait()
    button(page, "Jot").click()
    page.get_by_text("lost its server").wait_for()
    assert page.input_value("#jotting") == "one more"


def test_waiting_blocks_are_placed_by_click_and_by_key(harness, visit):
    note = harness.theme(incoming="clay soil\n\n@rooof a slate is loose\n\nasdf\n\nthe gutter drips\n\nfull sun")
    roof = harness.theme("roof")
    harness.run("distill")
    page = visit()

    button(page.locator(".block", has_text="clay soil"), "Ideas").click()
    told(page, "now in Ideas")
    page.keyboard.press("j"), page.keyboard.press("k")
    page.locator(".block", has_text="a slate").focus()
    page.keyboard.press("1")
    page.locator(".block:focus", has_text="asdf").wait_for()
    page.keyboard.press("0")
    told(page, "as noise")
    block = page.locator(".block", has_text="the gutter")
    block.get_by_text("Theme…").click()
    block.get_by_label("Another theme").fill("roof")
    append(note, "\n@nowhere to be seen\n")
    page.locator("#ready").wait_for()
    block.get_by_label("Another theme").press("Enter")
    told(page, "Incoming of roof")

    assert section(note, "Ideas") == "- clay soil" and "asdf" in harness.trashed()
    assert incoming(roof) == "a slate is loose\n\nthe gutter drips"
    assert incoming(note) == "full sun\n\n@nowhere to be seen"


def test_ticking_on_the_agenda_and_in_a_note_and_meeting_a_hold(harness, visit):
    note = harness.theme(actions="- [ ] sow 📅 2001-01-01\n- [ ] weed", context="- see [[roof]]", incoming="todo: dig")
    harness.theme("roof", context="- slate")
    before, lock, page = read(note), harness.write("garden/garden.md.lock", ""), visit()
    assert "garden.md.lock" in page.inner_text("#held")
    button(page, "Tick: sow").click()
    told(page, "The note cannot be written just now, so nothing was changed")
    assert read(note) == before

    lock.unlink()
    page.keyboard.press("Escape"), page.keyboard.press("x")
    told(page, "is ticked")
    page.keyboard.type("gn")
    page.get_by_role("heading", name="Themes").wait_for()
    page.get_by_role("link", name="garden").click()
    button(page, "Tick: weed").click()
    told(page, "is ticked")
    assert read(note) == before.replace("[ ]", "[x]")
    page.get_by_role("link", name="roof").click()
    page.get_by_text("slate").wait_for()


def test_quick_clicks_are_each_made_once(harness, visit):
    note, page = harness.theme(actions="".join(f"- [ ] row {number} 📅 2001-01-01\n" for number in range(3))), visit()
    page.evaluate("[0, 0, 2].forEach((number) => document.querySelectorAll('button.box')[number].click())")
    page.wait_for_selector("#agenda li:only-child")
    assert [line[3] for line in section(note, "Actions").splitlines()] == ["x", " ", "x"]


def test_pausing_and_resuming_the_daemon(harness, visit):
    note, daemon = harness.theme(), harness.daemon()
    page = visit()
    button(page, "Pause").click()
    told(page, "Paused")
    append(note, "todo: dig\n")
    page.locator("#ready").wait_for()
    assert daemon.state() == "paused" and incoming(note) == "todo: dig"
    button(page, "Resume").click()
    page.locator("#ready").wait_for(state="detached")
    assert eventually(lambda: section(note, "Actions")) == "- [ ] dig"


def test_history_is_searched_filtered_moved_and_undone(harness, visit):
    note = harness.theme(incoming="todo: dig the bed\n\nidea: a pond\n\nnote: the gutter drips")
    roof = harness.theme("roof", incoming="todo: order slates")
    harness.run("distill")
    page = visit()
    page.get_by_role("link", name="History").click()
    page.get_by_role("searchbox").fill("pond")
    page.keyboard.press("Enter")
    page.wait_for_url("**find=pond*")
    assert page.locator(".change del").all_inner_texts() == ["idea:"]
    page.get_by_text("Move…").click()
    button(page, "Actions").click()
    told(page, "now in Actions")

    page.get_by_role("searchbox").fill("")
    page.get_by_label("Theme", exact=True).fill("garden")
    page.get_by_label("Outcome").select_option("Filed")
    button(page, "Search").click()
    page.wait_for_url("**theme=garden*")
    assert page.locator(".change").count() == 3
    page.locator(".change", has_text="dig the bed").press("u")
    page.locator(".undone").wait_for()
    change = page.locator(".change", has_text="gutter")
    change.get_by_text("Move…").click()
    change.get_by_label("Another theme").fill("roof")
    button(change, "Send").click()
    told(page, "Incoming of roof")

    assert (section(note, "Actions"), section(note, "Context"), incoming(note)) == (
        "- [ ] a pond",
        "",
        "todo: dig the bed",
    )
    assert incoming(roof) == "note: the gutter drips"


def test_filing_now_with_a_slow_engine_change_by_change(harness, visit):
    engine, note = harness.engine(), harness.theme(incoming="clay soil\n\nfull sun")
    engine.gate.touch()
    page = visit()
    button(page, "File now").click()
    page.get_by_text("The engine is at work").wait_for()
    engine.gate.unlink()
    page.get_by_label("Accept: clay soil").uncheck()
    harness.run("pause")
    button(page, "Resume").wait_for()
    button(page, "Apply").click()
    page.get_by_text("1 to Context").wait_for()
    assert (section(note, "Context"), incoming(note), len(engine.requests())) == ("- full sun", "clay soil", 1)

    page.reload()
    button(page, "Ask again").click()
    page.locator(".review").wait_for()
    append(note, "\ntyped meanwhile\n")
    page.get_by_text("has changed since this was proposed").wait_for()
    button(page, "Apply").click()
    page.get_by_text("The note changed meanwhile").wait_for()
    assert incoming(note) == "clay soil\n\ntyped meanwhile"


def test_markup_does_nothing_and_no_remote_image_is_fetched(harness, visit):
    text = "<img src=x onerror=alert(1)> ![map](https://example.invalid/map.png)"
    harness.theme("<b onclick=alert(2)>", context=f"- {text}", actions=f"- [ ] ⚠ {text}")
    page = visit()
    page.get_by_role("link", name="<b onclick=alert(2)>").click()
    assert "<img src=x onerror=alert(1)> Image, not fetched: map" in page.inner_text("#note")
    assert page.locator("main :is(img, b)").count() == 0


def test_it_works_without_scripts(harness, visit):
    note, page = harness.theme(), visit(java_script_enabled=False)
    page.fill("#jotting", "@garden clay soil")
    button(page, "Jot").click()
    page.get_by_text("Kept in garden").wait_for()
    assert incoming(note) == "clay soil"


def faults_of(page):
    """By axe, wide and light, then narrow and dark; and a page that is wider than a phone."""
    page.locator("[data-busy]").wait_for(state="detached")
    page.evaluate(Path(os.environ["AXE"]).read_text("utf-8"))
    faults = []
    for width, scheme in ((1280, "light"), (320, "dark")):
        page.set_viewport_size({"width": width, "height": 800})
        page.emulate_media(color_scheme=scheme)
        found = page.evaluate("axe.run({resultTypes: ['violations'], preload: false})")["violations"]
        faults += [(page.url, scheme, each["id"], each["nodes"][0]["html"]) for each in found]
        faults += [(page.url, "too wide")] if page.evaluate("document.documentElement.scrollWidth") > width else []
    return faults


def test_axe_finds_no_fault_in_a_lived_in_root(visit):
    page, faults = visit([sys.executable, "-m", "harnessd", "demo", "--web", "--no-browser"]), []
    for path in ("/history", "/engine", "/themes"):
        page.goto(path)
        if path == "/history":
            page.get_by_text("Move…").nth(1).click()
        faults += faults_of(page)
    page.get_by_role("link", name="renovation").click()
    faults += faults_of(page)
    page.goto("/")
    button(page, "Tick: Order the seed").click()
    page.locator("#notices .warn").wait_for()
    faults += faults_of(page)
    page.reload()
    button(page, "File now").click()
    page.locator(".review").wait_for()
    assert faults + faults_of(page) == []


def test_axe_finds_no_fault_in_an_empty_root(visit):
    page, faults = visit(), []
    for path in ("/history", "/themes", "/nothing", "/"):
        page.goto(path)
        faults += faults_of(page)
    page.keyboard.press("?")
    page.get_by_text("Next or previous item").wait_for()
    assert faults + faults_of(page) == []


def test_the_demo_is_lived_in_and_leaves_nothing(harness, home, monkeypatch):
    (scratch := harness.base / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    with started([sys.executable, "-m", "harnessd", "demo", "--web", "--no-browser"]) as (_, url):
        site = Visitor(url)
        today = eventually(lambda: "Open in Vim" in (text := site.get("/").text) and text)
        assert all(part in today for part in ("Watching", "@gardn", "Overdue", "To decide", "gone quiet", "File now"))
        assert site.get("/history").text.count("You wrote") > 8
    assert [*os.listdir(scratch), *Path(home).iterdir()] == []
