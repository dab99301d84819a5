"""The installed plugin in Chromium, in the stand-in for Obsidian that editors/obsidian/tests holds."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from tests.kit.harness import read

HOST = Path(__file__).parents[2] / "editors/obsidian/build/host.js"


class Obsidian:
    def __init__(self, harness, page):
        self.harness, self.page, self._tabs = harness, page, {}
        self.use_vault(harness.root)

    def use_vault(self, folder):
        self.vault = folder
        self.page.evaluate("folder => { vault.adapter.base = folder }", str(folder))

    def start(self, platform=sys.platform, **env):
        (self.vault / ".obsidian").mkdir(exist_ok=True)
        assert self.harness.run("connect", "obsidian", "--yes").code == 0
        folder = self.vault / ".obsidian/plugins/harnessd"
        self.page.add_script_tag(content=f"function runPlugin(module, require) {{{read(folder / 'main.js')}}}")
        values = [str(folder), platform, {"HOME": os.environ["HOME"], **env}]
        self.page.evaluate("values => load(...values)", values)

    def open(self, file, mode="source", tab=None):
        """In the background. The daemon learns of it as it would: from workspace.json."""
        path = file.relative_to(self.vault).as_posix()
        tab = self.page.evaluate("values => workspace.open(...values)", [path, mode, tab])
        self._tabs[tab] = {"type": "leaf", "state": {"type": "markdown", "state": {"file": path}}}
        (self.vault / ".obsidian").mkdir(exist_ok=True)
        layout = {"main": {"type": "split", "children": list(self._tabs.values())}}
        (fresh := self.vault / ".obsidian/fresh").write_text(json.dumps(layout))
        fresh.replace(fresh.with_name("workspace.json"))
        return tab

    def go_to(self, tab):
        self.page.evaluate("tab => workspace.activate(tab)", tab)
        return tab

    def type(self, text, where="Control+End"):
        self.page.keyboard.press(where)
        self.page.keyboard.insert_text(text)

    def text(self, tab):
        return self.page.evaluate("tab => workspace.leaves[tab].view.editor.getValue()", tab)

    def command(self, name):
        run = "name => { const it = plugin.commands.find(it => it.name == name); (it.callback ?? it.checkCallback)() }"
        self.page.evaluate(run, name)

    def notice(self, words):
        """Waits for one, and dismisses it."""
        notice = self.page.locator(".notice", has_text=words).first
        return notice.evaluate("notice => (notice.remove(), notice.textContent)")

    def status(self, words):
        return self.page.locator(".status-bar-item", has_text=words).get_attribute("aria-label")

    def requests(self, method):
        return [each["params"] for each in self.page.evaluate("traffic.requests") if each["method"] == method]


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=os.environ["CHROMIUM"])


@pytest.fixture(scope="module")
def address():
    with subprocess.Popen(["node", HOST], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as host:
        yield host.stdout.readline().strip()


@pytest.fixture
def obsidian(browser, address, harness, home):
    # By this lock, the daemon knows that Obsidian runs.
    (settings := home / ".config/obsidian").mkdir(parents=True)
    (settings / "SingletonLock").symlink_to(f"{socket.gethostname()}-{os.getpid()}")
    with browser.new_page() as page:
        errors = []
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(address)
        yield Obsidian(harness, page)
        assert errors == []
