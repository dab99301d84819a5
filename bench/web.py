"""The web page, on 1,000 themes whose trash holds 100,000 changes."""

import random
import re
import statistics
import subprocess
import time
from contextlib import ExitStack
from datetime import date, datetime, timedelta
from http.client import HTTPConnection
from urllib.parse import urlsplit

import psutil

from bench.roots import Root, Roots, append, sentence
from bench.timing import MIB, Rows, child, daemon_on, ms, run_once
from harnessd.trash.format import PREAMBLE, Record, add_records
from harnessd.trash.store import ROLL_OVER_BYTES
from harnessd.workspace import Workspace

_CHANGES = 100_000
_REALLY_FILED = 100
_RUNS = 7
# Longer than one survey is shared, so that each page makes its own.
_PAUSE_SECONDS = 2.1


def _lived_in(roots: Roots) -> Root:
    """Each old change is a line that its note still has. The newest are made by real passes."""
    root, chance = roots.fresh(), random.Random(0)
    root.configure(engines={"builtin": {"guess": False}})
    themes = list(Workspace(root.config).surveyor.survey().themes.values())
    lines = {theme.key: re.findall(r"(?m)^- (\w.*)", theme.file.read_text("utf-8")) for theme in themes}
    content, moment, left = PREAMBLE, datetime.now() - timedelta(days=400), _CHANGES - _REALLY_FILED
    while left:
        theme, moment, left = chance.choice(themes), moment + timedelta(minutes=50), left - 10
        texts = (text.encode() for text in chance.sample(lines[theme.key], 10))
        records = [Record(f"{moment:%Y-%m-%d %H:%M:%S}", "filed", text, theme.key, theme.place) for text in texts]
        content = add_records(content, theme.name, records)
        if len(content) > ROLL_OVER_BYTES or not left:
            (root.path / "9-trash" / f"trash-{moment:%Y%m%d-%H%M%S}.md").write_bytes(content)
            content = PREAMBLE
    for note in root.notes[:_REALLY_FILED]:
        day = date.today() + timedelta(chance.randint(-5, 20))
        append(note, f"todo: {sentence(chance)} 📅 {day}\n\n{sentence(chance)}\n")
    run_once(root.command("distill"))
    return root


def pages(roots: Roots) -> Rows:
    root = _lived_in(roots)
    with ExitStack() as stack:
        process = stack.enter_context(child(root.command("web", "--no-browser"), stdout=subprocess.PIPE))
        assert process.stdout
        url, server = urlsplit(process.stdout.readline().decode().strip()), psutil.Process(process.pid)
        connection = HTTPConnection(url.netloc)
        connection.request("GET", f"/?{url.query}")
        cookie = {"Cookie": connection.getresponse().getheader("Set-Cookie", "").partition(";")[0]}

        def get(path: str) -> tuple[float, float, str]:
            connection.close()
            start, cpu = time.perf_counter(), sum(server.cpu_times()[:2])
            connection.request("GET", path, headers=cookie)
            html = (answer := connection.getresponse()).read().decode()
            if answer.status != 200:
                raise RuntimeError(f"{path} answered {answer.status}")
            return time.perf_counter() - start, sum(server.cpu_times()[:2]) - cpu, html

        def row(label: str, path: str) -> tuple[str, str, str]:
            first, runs = get(path)[1], []
            for _ in range(_RUNS):
                time.sleep(_PAUSE_SECONDS)
                runs.append(get(path)[:2])
            wall, cpu = map(statistics.median, zip(*runs, strict=True))
            return f"Web: {label}", f"{ms(wall)}; {ms(cpu)} of CPU", f"the first time: {ms(first)} of CPU"

        yield row("Today", "/")
        yield row("History", "/history")
        older = re.findall(r'href="(/history\?[^"]*after=\w+)', get("/history?theme=theme-500")[2])[0]
        yield row("History, a theme's second page", older.replace("&amp;", "&"))
        yield row("History, a common word", "/history?find=kitchen")
        yield row("History, an absent word", "/history?find=zeppelin")
        yield row("Themes", "/themes")
        yield row("a note", re.findall(r'href="(/themes/\w+)', get("/themes")[2])[0])
        yield row("Engine", "/engine")
        stack.enter_context(daemon_on(root))
        yield row("Today, with a daemon", "/")
        yield "Web: memory after all these", f"{server.memory_info().rss / MIB:.0f} MiB", ""
