"""Pictures of `harnessd demo --web`: the README's or, given a folder, every page at two widths, light and dark."""

import os
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import Page, ViewportSize, sync_playwright

WIDTHS = {"wide": ViewportSize(width=1280, height=980), "narrow": ViewportSize(width=390, height=800)}


def every_page(page: Page, home: str, folder: Path) -> None:
    def take(name: str) -> None:
        page.locator("[data-busy]").wait_for(state="detached")
        for width, size in WIDTHS.items():
            page.set_viewport_size(size)
            # As tall as the page, so that what is fixed to the window's foot lies at the page's.
            page.set_viewport_size(size | {"height": page.evaluate("document.documentElement.scrollHeight")})
            for scheme in ("light", "dark"):
                page.emulate_media(color_scheme=scheme)
                page.screenshot(path=folder / f"{name}-{width}-{scheme}.png")

    for name in ("today", "history", "engine", "themes"):
        page.goto(home + name.removeprefix("today"))
        take(name)
    page.get_by_role("link", name="renovation").click()
    take("note")
    page.goto(home)
    page.get_by_role("button", name="File now").click()
    page.locator(".review").wait_for()
    take("review")


def main(folder: str | None = None) -> None:
    command = [sys.executable, "-m", "harnessd", "demo", "--web", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as demo, sync_playwright() as playwright:
        try:
            url = demo.stdout.readline().strip()
            browser = playwright.chromium.launch(executable_path=os.environ["CHROMIUM"])
            page = browser.new_page(viewport=WIDTHS["wide"])
            page.goto(url)
            page.locator("#held").wait_for()
            if folder:
                every_page(page, url.partition("?")[0], Path(folder))
            else:
                page.screenshot(path="docs/today.png")
        finally:
            demo.terminate()
            demo.communicate()


main(*sys.argv[1:])
