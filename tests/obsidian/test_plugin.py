"""The shipped plugin, with a real daemon on its real socket and a real CodeMirror 6 (make test-obsidian)."""

import json
import socket
import socketserver
import threading
from contextlib import suppress

import pytest

from tests.kit.harness import eventually, incoming, note_text, read

pytestmark = pytest.mark.browser


def actions(text):
    return text.partition("## Actions")[2].partition("## Context")[0].strip()


def drafts(text):
    return text.partition("## Incoming")[2].strip()


def thinking(harness):
    """An engine that answers once its gate is removed."""
    engine = harness.engine()
    engine.gate.touch()
    return engine


def test_unsaved_text_with_crlf_and_emoji_is_filed_as_one_undo_step(harness, obsidian):
    saved = note_text(context="- 👩‍👩‍👧 𝒳 plot\u2028line", incoming="idea: a pond 🐸\n")
    note = harness.theme(text="\ufeff" + saved.replace("\n", "\r\n"))
    tab = obsidian.go_to(obsidian.open(note))
    harness.daemon(), obsidian.start()
    obsidian.status("1 draft to file")
    obsidian.type("todo: buy 🌷 bulbs\n")
    typed = obsidian.text(tab)
    obsidian.page.evaluate(
        "at => workspace.leaves[0].view.editor.cm.dispatch({selection: {anchor: at}})", len(saved) - 33
    )
    cursor = "() => { const {state} = workspace.leaves[0].view.editor.cm, at = state.selection.main.head;"
    cursor += " return [state.doc.lineAt(at).text, at - state.doc.lineAt(at).from] }"
    before = obsidian.page.evaluate(cursor)

    obsidian.command("File now")

    assert "1 to Actions" in obsidian.notice("garden:")
    filed = obsidian.text(tab)
    assert actions(filed) == "- [ ] buy 🌷 bulbs" and "## Ideas\n- a pond 🐸\n" in filed and drafts(filed) == ""
    assert "- 👩‍👩‍👧 𝒳 plot\u2028line\n" in filed and read(note) == filed
    assert "todo: buy 🌷 bulbs" in harness.trashed() and "idea: a pond 🐸" in harness.trashed()
    assert before[0] and obsidian.page.evaluate(cursor) == before
    obsidian.status("nothing to file")
    obsidian.page.keyboard.press("Control+z")
    assert obsidian.text(tab) == typed

    # CodeMirror would join a change to the typing that it touches, within half a second.
    obsidian.page.clock.set_fixed_time(2_000_000_000), obsidian.type("todo: rake\n")
    obsidian.command("File now"), obsidian.notice("garden:"), obsidian.page.keyboard.press("Control+z")
    assert obsidian.text(tab) == typed + "todo: rake\n"


def test_typing_while_the_engine_thinks_loses_nothing_and_costs_no_second_call(harness, obsidian):
    engine = thinking(harness)
    tab = obsidian.go_to(obsidian.open(harness.theme(incoming="the soil is clay\n\nthe gate sticks")))
    harness.daemon(), obsidian.start()
    obsidian.command("File now")
    obsidian.status("filing…"), eventually(engine.requests)

    obsidian.type("in winter\n\nand a new thought")
    typed = obsidian.text(tab)
    engine.gate.unlink()

    obsidian.notice("garden:")
    assert "## Context\n- the soil is clay\n" in obsidian.text(tab)
    assert drafts(obsidian.text(tab)) == "the gate sticks\nin winter\n\nand a new thought"
    assert len(engine.requests("distill")) == 1
    obsidian.page.keyboard.press("Control+z")
    assert obsidian.text(tab) == typed


def test_a_stale_edit_changes_nothing(harness, obsidian):
    tab = obsidian.go_to(obsidian.open(harness.theme(incoming="todo: dig")))
    before = obsidian.text(tab)
    harness.daemon(), obsidian.start()
    # A key is pressed, above the drafts, just after each request leaves.
    obsidian.page.evaluate("""() => {
        const {cm} = workspace.leaves[0].view.editor, {requests} = traffic;
        requests.push = (request) => {
            const changes = {from: cm.state.doc.toString().indexOf("garden"), insert: "!"};
            if (request.method == "propose") cm.dispatch({changes});
        };
    }""")

    obsidian.command("File now")

    obsidian.notice("kept changing")
    assert obsidian.text(tab) == before.replace("garden", "!!!!!garden")


def test_a_note_is_filed_once_left_and_never_under_the_cursor_or_once_undone(harness, obsidian):
    garden, roof = (obsidian.open(harness.theme(name, incoming=f"todo: see the {name}")) for name in ("garden", "roof"))
    obsidian.go_to(garden)
    before = obsidian.text(garden)
    harness.daemon(), obsidian.start()

    assert "1 to Actions" in obsidian.notice("roof:")
    assert [each["path"] for each in obsidian.requests("propose")] == ["roof/roof.md"]

    obsidian.go_to(roof), obsidian.notice("garden:")
    assert actions(obsidian.text(garden)) == "- [ ] see the garden"

    obsidian.type("todo: count the slates")
    obsidian.go_to(garden), obsidian.page.keyboard.press("Control+z"), obsidian.notice("roof:")
    obsidian.go_to(roof), obsidian.type("todo: find a ladder")
    obsidian.go_to(obsidian.open(harness.write("plain.md", "text"))), obsidian.notice("roof:")
    assert obsidian.text(garden) == before == read(harness.root / "garden/garden.md")


def test_coming_back_while_the_engine_thinks_puts_the_filing_off(harness, obsidian):
    engine = thinking(harness)
    garden = obsidian.open(harness.theme(incoming="the soil is clay"))
    plain = obsidian.go_to(obsidian.open(harness.write("plain.md", "text")))
    before = obsidian.text(garden)
    harness.daemon(), obsidian.start()
    eventually(engine.requests)

    obsidian.go_to(garden), engine.gate.unlink()
    eventually(lambda: harness.trashed() and obsidian.page.evaluate("traffic.sockets") == 1)
    assert obsidian.text(garden) == before

    obsidian.go_to(plain), obsidian.notice("garden:")
    assert drafts(obsidian.text(garden)) == "" and len(engine.requests("distill")) == 1


def test_a_tab_that_shows_another_note_by_then_is_left_alone(harness, obsidian):
    engine, text = thinking(harness), note_text(incoming="the soil is clay")
    note, twin = harness.theme(text=text), harness.write("twin.md", text)
    tab = obsidian.go_to(obsidian.open(note))
    harness.daemon(), obsidian.start()
    obsidian.command("File now"), eventually(engine.requests)

    obsidian.go_to(obsidian.open(twin, tab=tab)), engine.gate.unlink()

    obsidian.notice("garden:")
    assert obsidian.text(tab) == text == read(twin)
    assert incoming(note) == "" and read(note).count("the soil is clay") == 1


def test_reading_view_an_unloaded_tab_and_two_panes_are_filed_in_a_vault_around_the_root(harness, obsidian):
    obsidian.use_vault(harness.base)
    text = "\ufeff" + note_text(incoming="todo: dig 🌷").replace("\n", "\r\n")
    notes = {mode: harness.theme(f"été-{mode}", text=text) for mode in ("preview", "deferred", "source")}
    tabs = [obsidian.open(note, mode) for mode, note in [*notes.items(), ("source", notes["source"])]]
    (outside := harness.base / "outside.md").write_text(note_text(incoming="todo: stay"))
    obsidian.go_to(obsidian.open(outside))
    harness.daemon(), obsidian.start()

    for mode in notes:
        obsidian.notice(f"été-{mode}:")

    filed = note_text(actions="- [ ] dig 🌷")
    assert read(notes["preview"]) == read(notes["deferred"]) == "\ufeff" + filed.replace("\n", "\r\n")
    eventually(lambda: obsidian.text(tabs[2]) == obsidian.text(tabs[3]) == filed)
    obsidian.status("not looked after"), obsidian.command("File now"), obsidian.notice("outside the notes folder")


def test_the_setting_and_a_pause_each_stop_filing_unasked(harness, obsidian):
    note = harness.theme(incoming="todo: dig")
    obsidian.open(note)
    plain = obsidian.go_to(obsidian.open(harness.write("plain.md", "text")))
    harness.write(".obsidian/plugins/harnessd/data.json", '{"fileOnLeaving": false}')
    daemon = harness.daemon()
    eventually(lambda: daemon.note("garden").get("reason") == "open-in-editor")
    obsidian.page.clock.install(), obsidian.start(), obsidian.status("not tracked")
    obsidian.page.clock.run_for(10_000), obsidian.page.wait_for_timeout(300)
    assert obsidian.requests("propose") == []

    daemon.call("pause"), obsidian.status("(paused)")
    obsidian.page.evaluate("plugin.settingTab.display()")
    obsidian.page.get_by_label("File a note once you have left it").check()
    obsidian.go_to(0), obsidian.go_to(plain)
    obsidian.page.clock.run_for(10_000), obsidian.page.wait_for_timeout(300)
    assert obsidian.requests("propose") == []
    assert json.loads(read(harness.root / ".obsidian/plugins/harnessd/data.json")) == {"fileOnLeaving": True}

    daemon.call("resume"), obsidian.notice("garden:")
    assert incoming(note) == ""


def test_with_no_daemon_it_says_how_to_start_one_and_reconnects(harness, obsidian):
    engine = thinking(harness)
    tab = obsidian.go_to(obsidian.open(harness.theme(incoming="the soil is clay")))
    before = obsidian.text(tab)
    # As under Flatpak, whose data folder is not the daemon's.
    obsidian.start(XDG_DATA_HOME=str(harness.base / "flatpak"))
    assert "harnessd service install" in obsidian.status("not running")
    obsidian.command("File now"), obsidian.notice("harnessd run")

    daemon = harness.daemon()
    obsidian.status("1 draft to file"), obsidian.command("File now"), eventually(engine.requests)
    daemon.process.kill(), engine.gate.unlink()
    obsidian.notice("stopped before it answered"), obsidian.status("not running")
    assert obsidian.text(tab) == before

    harness.daemon(), obsidian.status("1 draft to file")
    obsidian.command("File now"), obsidian.notice("garden:")
    assert drafts(obsidian.text(tab)) == ""
    obsidian.page.evaluate("plugin.unload()")
    eventually(lambda: obsidian.page.evaluate("traffic.sockets") == 0)


def test_track_file_and_undo_a_note_of_ordinary_size(harness, obsidian):
    body = "".join(f"Line {number} of the shed's story 🪵 é.\n" for number in range(5000))
    note = harness.write("Shed.md", body)
    tab = obsidian.go_to(obsidian.open(note))
    harness.daemon(), obsidian.start(), obsidian.status("not tracked")

    obsidian.command("Track this note"), obsidian.notice("Shed"), obsidian.status("nothing to file")
    assert read(note).startswith(f"---\nharnessd: true\n---\n{body}")

    obsidian.type("todo: oil the <b>hinge</b>\n"), obsidian.command("File now"), obsidian.notice("1 to Actions")
    assert drafts(obsidian.text(tab)) == "" and body in obsidian.text(tab)

    obsidian.command("Undo the last filing"), obsidian.notice("Shed")
    assert drafts(read(note)) == "todo: oil the <b>hinge</b>" and read(note).count("hinge") == 1


def test_a_secret_waits_and_the_status_bar_says_so(harness, obsidian):
    engine = harness.engine()
    tab = obsidian.go_to(obsidian.open(harness.theme(incoming="wifi password: Tr0ub4dor&3")))
    harness.daemon(), obsidian.start()

    obsidian.command("File now")

    assert "Tr0ub4dor" not in obsidian.notice("secret") + engine.heard()
    assert "secret" in obsidian.status("1 draft waiting for you")
    assert drafts(obsidian.text(tab)) == "wifi password: Tr0ub4dor&3"


def test_a_jot_keeps_its_text_until_the_daemon_has_it(harness, obsidian):
    note, page = harness.theme(), obsidian.page
    obsidian.start(), obsidian.command("Jot")
    page.keyboard.insert_text("@garden todo: sow 🌱"), page.keyboard.press("Control+Enter")
    obsidian.notice("No daemon"), page.keyboard.press("Escape")
    page.locator("dialog").wait_for(state="detached")

    harness.daemon(), obsidian.command("Jot"), page.get_by_role("button", name="Jot").click()

    obsidian.notice("garden"), page.locator("dialog").wait_for(state="detached")
    assert "sow 🌱" in read(note)


def test_a_jotting_for_an_open_note_is_said_to_wait(harness, obsidian):
    note = harness.theme()
    note.with_name(f".~lock.{note.name}#").write_text("")
    obsidian.go_to(obsidian.open(note))
    daemon = harness.daemon()
    obsidian.start()

    assert daemon.call("jot", text="@garden todo: sow")["spooled"]

    assert "close" in obsidian.status("a jotting waits")


def test_the_review_page_opens(harness, obsidian):
    harness.theme()
    daemon = harness.daemon()
    obsidian.start()

    with obsidian.page.expect_popup() as popup:
        obsidian.command("Open the review page")

    popup.value.get_by_role("link", name="History").first.wait_for()
    daemon.stop()


def test_on_windows_it_finds_the_port_and_sends_the_token_with_each_request(harness, obsidian):
    """A relay stands for the port, since the daemon listens on one only under Windows."""
    obsidian.go_to(obsidian.open(harness.theme(incoming="todo: dig")))
    address = harness.daemon().call("status")["daemon"]["socket"]

    class Relay(socketserver.StreamRequestHandler):
        def handle(self):
            with socket.socket(socket.AF_UNIX) as daemon, suppress(OSError):
                daemon.connect(address), daemon.sendall(self.rfile.readline()), daemon.settimeout(10)
                # In small pieces, as a line may arrive.
                while data := daemon.recv(7):
                    self.wfile.write(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as relay:
        relay.daemon_threads = True
        threading.Thread(target=relay.serve_forever, daemon=True).start()
        endpoint = {"socket": f"127.0.0.1:{relay.server_address[1]}", "token": "5ec", "root": str(harness.root)}
        for label, text in {"damaged": "{", "notes": json.dumps(endpoint)}.items():
            harness.write(f"../Local/harnessd/data/{label}/endpoint.json", text)
        obsidian.start("win32", LOCALAPPDATA=str(harness.base / "Local"))

        obsidian.status("1 draft to file")

        assert {each.get("token") for each in obsidian.page.evaluate("traffic.requests")} == {"5ec"}
        relay.shutdown()
