"""A real Syncthing that knows one peer on loopback, and nothing else of the network."""

import socket
import subprocess
from contextlib import contextmanager
from xml.etree import ElementTree

import psutil

_OPTIONS = {
    **dict.fromkeys(("globalAnnounceEnabled", "localAnnounceEnabled", "relaysEnabled", "natEnabled"), "false"),
    **dict.fromkeys(("crashReportingEnabled", "startBrowser", "announceLANAddresses"), "false"),
    **dict.fromkeys(("autoUpgradeIntervalH", "stunKeepaliveStartS"), "0"),
    "urAccepted": "-1",
    "reconnectionIntervalS": "5",
    "setLowPriority": "false",
}


class Syncthing:
    def __init__(self, home, folder):
        self._home, self._folder, self._process = home, folder, None
        subprocess.run(["syncthing", "generate", f"--home={home}"], check=True, capture_output=True)
        self._config = ElementTree.parse(home / "config.xml").getroot()
        self.id = self._config.find("device").get("id")
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.address = f"tcp://127.0.0.1:{probe.getsockname()[1]}"

    def start(self, peer):
        config, add = self._config, ElementTree.SubElement
        for folder in config.findall("folder"):
            config.remove(folder)
        config.find("gui").set("enabled", "false")
        for name, value in (_OPTIONS | {"listenAddress": self.address}).items():
            for old in config.find("options").findall(name):
                config.find("options").remove(old)
            add(config.find("options"), name).text = value
        add(add(config, "device", id=peer.id), "address").text = peer.address
        timing = {"fsWatcherEnabled": "true", "fsWatcherDelayS": "1", "rescanIntervalS": "2"}
        folder = add(config, "folder", id="notes", path=str(self._folder), type="sendreceive", **timing)
        add(folder, "pullerPauseS").text = "1"
        add(folder, "maxConflicts").text = "-1"
        for device in (self, peer):
            add(folder, "device", id=device.id)
        ElementTree.ElementTree(config).write(self._home / "config.xml")
        command = ["syncthing", "serve", f"--home={self._home}", "--no-browser", "--no-restart", "--no-upgrade"]
        with (self._home / "log").open("ab") as log:
            self._process = subprocess.Popen(command, stdout=log, stderr=log)

    @contextmanager
    def offline(self):
        supervisor = psutil.Process(self._process.pid)
        workers = [supervisor, *supervisor.children()]
        for worker in workers:
            worker.suspend()
        try:
            yield
        finally:
            for worker in workers:
                worker.resume()

    def stop(self):
        if self._process:
            self._process.terminate()
            self._process.wait(30)
