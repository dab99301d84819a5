"""The web page on a real socket, and a visitor without a browser."""

import os
import socket
import subprocess
import threading
from contextlib import closing, contextmanager
from html import unescape
from html.parser import HTMLParser
from http.client import HTTPConnection
from json import loads
from re import sub
from typing import NamedTuple
from urllib.parse import urlencode, urlsplit

import uvicorn

from harnessd.web.guard import Keys
from harnessd.web.server import application
from harnessd.web.site import Site


class Elements(HTMLParser):
    """Every element as a dict of its attributes, with its `tag`, its `text` and the `owner` form."""

    def __init__(self, html):
        super().__init__()
        self.all, self._open = [], []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        owner = next((each for each in self._open if each["tag"] == "form"), None)
        self.all.append({**dict(attrs), "tag": tag, "text": "", "owner": owner})
        self._open += [self.all[-1]] if tag in ("a", "button", "form") else []

    def handle_endtag(self, tag):
        if self._open and self._open[-1]["tag"] == tag:
            self._open.pop()

    def handle_data(self, data):
        for each in self._open:
            each["text"] += data


class Answer(NamedTuple):
    code: int
    headers: dict
    html: str

    @property
    def text(self):
        return " ".join(unescape(sub(r"<[^>]*>", "", self.html)).split())

    def elements(self, tag=None):
        return [each for each in Elements(self.html).all if tag in (None, each["tag"])]

    def link(self, text):
        return next(each.get("href") for each in self.elements("a") if each["text"].strip() == text)


class Visitor:
    def __init__(self, url):
        self.url, self.host = url, urlsplit(url).netloc
        self.cookie = ""
        self.cookie = self.get(f"/?{urlsplit(url).query}").headers["set-cookie"].partition(";")[0]

    def ask(self, method, path, body=None, **headers):
        """A header given as None is left out."""
        usual = {"Host": self.host, "Cookie": self.cookie, "Origin": f"http://{self.host}" if body else None}
        with closing(HTTPConnection(self.host, timeout=60)) as connection:
            connection.request(method, path, body, {name: text for name, text in (usual | headers).items() if text})
            answer = connection.getresponse()
            return Answer(answer.status, dict(answer.getheaders()), answer.read().decode(errors="replace"))

    def get(self, path, **headers):
        answer = self.ask("GET", path, **headers)
        return self.get(answer.headers["location"].partition("#")[0]) if answer.code == 303 else answer

    def csrf(self):
        return next(each["value"] for each in self.get("/").elements("input") if each.get("name") == "csrf")

    def post(self, path, /, **fields):
        return self.ask("POST", path, urlencode({"csrf": self.csrf(), **fields}))

    def theme(self, name):
        return self.get("/themes").link(name)

    def press(self, page, label, leaving=()):
        """Posts a button's form, as a browser does. `page` is a path, or an answer that was had earlier."""
        elements = (self.get(page) if isinstance(page, str) else page).elements()
        buttons = (each for each in elements if each["tag"] == "button")
        button = next((each for each in buttons if label in (each.get("aria-label") or each["text"])), None)
        if button is None:
            return None
        form = button["owner"] or next(each for each in elements if each.get("id") == button["form"])
        inputs = [each for each in elements if each["owner"] is form and each["tag"] == "input"]
        fields = [(each["name"], each.get("value", "")) for each in (*inputs, button) if "name" in each]
        fields = [field for field in fields if field not in {("accept", str(number)) for number in leaving}]
        return self.ask("POST", form["action"], urlencode(fields))


@contextmanager
def served(harness):
    """In this process, which spares a second."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        keys = Keys(listener.getsockname()[1])
        site = Site(harness.config, keys.csrf, os.environ)
        server = uvicorn.Server(uvicorn.Config(application(site, keys), ws="none", lifespan="off", log_config=None))
        (thread := threading.Thread(target=server.run, args=([listener],), daemon=True)).start()
        try:
            yield Visitor(keys.url(keys.token))
        finally:
            server.should_exit = True
            thread.join()


@contextmanager
def started(command):
    """The real command, and the address that it printed."""
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            line = process.stdout.readline()
            assert line, process.stderr.read()
            yield process, loads(line)["url"] if "--json" in command else line.strip()
        finally:
            process.terminate()
        assert "Traceback" not in process.communicate()[1]
