import json
import os
import sys

from tests.kit.harness import incoming, read
from tests.kit.mcp import drive, drive_process
from tests.kit.notes import entry

TOOLS = {"jot", "list", "show", "brief", "search", "agenda", "capture", "status", "blocks", "apply"}


def test_the_official_client_drives_every_tool(harness):
    file = harness.theme(actions="- [ ] sow", context="- Clay soil.\n- wifi password: Tr0ub4dor&3")

    async def script(call, client):
        assert {tool.name for tool in (await client.list_tools()).tools} == TOOLS
        assert json.loads(await call("list"))["themes"][0]["actions"] == 1
        assert await call("show", name="garden", section="Context") == (
            "## Context\n- Clay soil.\n- wifi password: [secret]\n"
        )
        assert (await call("brief", name="garden", budget=100)).startswith("# garden")
        assert json.loads(await call("search", text="CLAY"))["matches"][0]["heading"] == "Context"
        assert (
            json.loads(await call("search", text="soil clay", all_words=True))["matches"][0]["text"] == "- Clay soil."
        )
        assert json.loads(await call("capture", name="garden", text="hose is 20 m"))["state"] == "captured"
        assert json.loads(await call("status"))["notes"][0]["incoming"] == 1
        token = json.loads(await call("blocks", name="garden"))["token"]
        refused = await call("apply", name="garden", token=token, plan={"entries": [entry("The hose is 30 m.")]})
        assert refused.startswith("error: ") and "Invention" in refused
        done = await call("apply", name="garden", token=token, plan={"entries": [entry("The hose is 20 m.")]})
        assert json.loads(done)["filed"]["context"] == 1
        harness.write("garden/garden.md.lock", "")
        assert json.loads(await call("capture", name="garden", text="later", spool=True))["state"] == "spooled"

    drive_process(harness, script)

    assert "- The hose is 20 m.\n" in read(file) and incoming(file) == ""


def test_no_argument_reaches_a_private_theme_the_persons_folders_or_outside_the_root(harness):
    harness.theme()
    hidden = {"context": "- canary", "incoming": "canary"}
    (
        harness.theme("health", header="privacy: local", **hidden),
        harness.theme("garden/diary", header="privacy: zdr", **hidden),
    )
    outside = harness.theme("../outside", **hidden).resolve()
    harness.theme("1-inbox/mine", **hidden), harness.theme("0-dashboard/board", **hidden)
    harness.theme("9-trash/gone", **hidden), harness.write("health/memo.md", "canary")
    (
        harness.theme("garden/files/notes", header="privacy: local", **hidden),
        harness.write("garden/files/notes/a.txt", "canary"),
    )
    if sys.platform != "win32":
        os.symlink(outside.parent, harness.root / "linked"), os.symlink(outside, harness.root / "garden/link.md")
    names = ["health", "garden/diary", "diary", "../outside", str(outside), "linked", "1-inbox/mine", "mine", "board"]
    names += ["9-trash/gone", "garden/../health", "garden/link.md", "", "\0"]
    before = harness.snapshot(), read(outside)

    async def script(call, _client):
        heard = [await call("list"), await call("status"), await call("search", text="canary")]
        heard += [await call("blocks", name="garden"), await call("show", name="helth")]
        assert not any(word in answer for answer in heard for word in ("canary", "health", "diary", "mine", "board"))
        tools = {"show": {}, "brief": {}, "blocks": {}, "capture": {"text": "x"}, "apply": {"plan": {}, "token": "x"}}
        for name in names:
            for tool, values in tools.items():
                assert "There is no theme" in await call(tool, name=name, **values)

    drive(harness, script)

    assert (harness.snapshot(), read(outside)) == before


def test_the_callers_tier_opens_themes_and_a_theme_made_private_closes_at_once(harness):
    harness.theme("health", header="privacy: zdr", context="- asthma")

    async def script(call, _client):
        assert "asthma" in await call("brief", name="health")
        harness.theme("health", header="privacy: local", context="- asthma")
        assert "There is no theme" in await call("brief", name="health")

    drive_process(harness, script, "--privacy", "zdr")
