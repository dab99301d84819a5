"""A small editor that speaks to a real `harnessd lsp`. It counts columns in UTF-16."""

import json
import subprocess
from itertools import count


class Editor:
    def __init__(self, harness, name="test"):
        self._process = subprocess.Popen(harness.command("lsp"), stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._ids = count(1)
        self.texts, self._versions = {}, {}
        self.heard = []
        # Called before each edit is looked at. Returns whether to refuse it.
        self.on_edit = lambda: False
        self.ask("initialize", capabilities={"window": {"workDoneProgress": True}}, clientInfo={"name": name})
        self._send(method="initialized", params={})

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self._process:
            self._process.stdin.close()
            assert self._process.wait(30) == 0

    def kill(self):
        self._process.kill()
        self._process.wait()

    def open(self, file, text=None):
        uri = file.as_uri()
        self.texts[uri], self._versions[uri] = file.read_bytes().decode() if text is None else text, 0
        document = {"uri": uri, "languageId": "markdown", "version": 0, "text": self.texts[uri]}
        self._send(method="textDocument/didOpen", params={"textDocument": document})
        return uri

    def close(self, uri):
        self._send(method="textDocument/didClose", params={"textDocument": {"uri": uri}})

    def save(self, uri, file):
        file.write_bytes(self.texts[uri].encode())
        self._send(method="textDocument/didSave", params={"textDocument": {"uri": uri}})

    def type(self, uri, text):
        self.texts[uri] = text
        self._versions[uri] += 1
        document = {"uri": uri, "version": self._versions[uri]}
        self._send(
            method="textDocument/didChange", params={"textDocument": document, "contentChanges": [{"text": text}]}
        )

    def start(self, command, *arguments):
        params = {"command": command, "arguments": arguments}
        self._send(id=next(self._ids), method="workspace/executeCommand", params=params)

    def run(self, command, *arguments):
        """Returns what the person is told."""
        self.start(command, *arguments)
        return self.next("window/showMessage")["message"]

    def at(self, method, uri, line, character=0):
        where = {"line": line, "character": character}
        extra = {"range": {"start": where, "end": where}, "context": {"diagnostics": [], "triggerKind": 1}}
        return self.ask(f"textDocument/{method}", textDocument={"uri": uri}, position=where, **extra)

    def ask(self, method, **params):
        self._send(id=(number := next(self._ids)), method=method, params=params)
        while (message := self._read()).get("id") != number or "method" in message:
            continue
        return message["result"]

    def next(self, method):
        while (message := self._read()).get("method") != method:
            continue
        return message["params"]

    def _read(self):
        headers = dict(line.decode().split(": ") for line in iter(self._process.stdout.readline, b"\r\n"))
        self.heard.append(message := json.loads(self._process.stdout.read(int(headers["Content-Length"]))))
        if message.get("method") == "workspace/applyEdit":
            (change,) = message["params"]["edit"]["documentChanges"]
            self._send(id=message["id"], result={"applied": not self.on_edit() and self._apply(**change)})
        elif "method" in message and "id" in message:
            self._send(id=message["id"], result=None)
        return message

    def _apply(self, textDocument, edits):
        uri = textDocument["uri"]
        if textDocument["version"] != self._versions[uri]:
            return False
        lines = [line.encode("utf-16-le") + b"\n\0" for line in self.texts[uri].split("\n")]
        units = b"".join(lines)[:-2]
        for edit in reversed(edits):
            start, end = (
                sum(map(len, lines[: at["line"]])) + 2 * at["character"]
                for at in (edit["range"]["start"], edit["range"]["end"])
            )
            units = units[:start] + edit["newText"].encode("utf-16-le") + units[end:]
        self.type(uri, units.decode("utf-16-le"))
        return True

    def _send(self, **message):
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self._process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self._process.stdin.flush()
