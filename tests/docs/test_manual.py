"""The manual says what the code does."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from harnessd.config.schema import TASKS
from scripts.reference import command_reference
from tests.kit.harness import incoming, read, run_cli

PROJECT = Path(__file__).parents[2]
PAGES = [PROJECT / "README.md", *sorted((PROJECT / "docs").glob("*.md"))]


def page(name):
    return (PROJECT / name).read_text("utf-8")


def fenced(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def anchors(file):
    titles = re.findall(r"^#+ (.*)", file.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def test_the_command_reference_equals_the_code():
    assert page("docs/commands.md") == command_reference(), "run `make reference`"


def test_the_readmes_commands_file_a_jotting_in_a_vault(home):
    """`make test-install` types all of them, into an installed copy."""
    (note := home / "vault/Home/Kitchen.md").parent.mkdir(parents=True)
    note.write_bytes(b"## Tasks\n- [ ] paint\n")
    for line in fenced(page("README.md"), "sh")[2].splitlines()[:-1]:
        words = shlex.split(line, comments=True)[1:]
        assert run_cli(*words, *(["--yes"] if words[0] == "track" else [])).code == 0
    assert "## Tasks\n- [ ] paint\n- [ ] measure the wall for the fridge\n" in read(note)


def test_the_getting_started_commands_do_what_the_page_says(home):
    text = page("docs/getting-started.md")
    for line in "".join(fenced(text, "sh")).splitlines():
        program, *words = shlex.split(line)
        result = run_cli(*words)
        assert (program, result.code) == ("harnessd", 3 if words == ["status"] else 0), result.text

    note = home / "harness/garden/garden.md"
    assert re.search(r"Actions\n- \[ \] order the.*Context\n- decided: no.*Ideas\n- a pond", read(note), re.DOTALL)
    assert incoming(note) == ""


def test_the_readmes_note_is_filed_as_shown(harness):
    rows = fenced(page("README.md"), "")[0].splitlines()[2:]
    before, after = ("".join(row[part].rstrip() + "\n" for row in rows) for part in (slice(43), slice(43, None)))
    harness.configure(engines={"builtin": {"guess": True}})
    file = harness.theme(text=f"---\nstatus: active\n---\n{before}")

    harness.run("distill")

    assert read(file).endswith(f"---\n{after}")


def test_the_demo_files_its_drafts_and_leaves_nothing_behind(home, tmp_path_factory):
    here = tmp_path_factory.mktemp("project")
    (here / "queue.py").write_text("raise SystemExit('A file in the current folder was imported.')")
    command = [sys.executable, "-P", "-m", "harnessd", "demo"]

    done = subprocess.run(command, cwd=here, capture_output=True, check=True, encoding="utf-8")

    assert "renovation: open in an editor" in done.stdout and "| - [ ] call the plumber" in done.stdout
    assert [path for path in home.rglob("*") if path.is_file()] == []


@pytest.mark.parametrize("file", PAGES, ids=lambda file: file.name)
def test_links_lead_somewhere(file):
    prose = re.sub(r"```.*?```|`[^`\n]*`(?!\])", "", file.read_text("utf-8"), flags=re.DOTALL)
    for path, anchor in re.findall(r'(?:\]\(|src=")(?!https:)([^)"#]*)#?([^)"]*)', prose):
        target = file.parent / path if path else file
        assert target.exists() and (not anchor or anchor in anchors(target)), f"{path}#{anchor}"


def test_each_page_that_the_code_names_exists():
    files = [*PROJECT.glob("*.toml"), *PROJECT.glob("harnessd/**/*.py"), *PROJECT.glob("harnessd/**/*.toml")]
    named = {name for file in files for name in re.findall(r"docs/[\w-]+\.md", file.read_text("utf-8"))}

    assert named and [name for name in named if not (PROJECT / name).exists()] == []


def test_each_file_that_the_architecture_names_exists():
    named = re.findall(r"`([\w/]+/\w+\.py)`", page("docs/architecture.md"))

    assert len(named) >= 5
    assert [name for name in named if not any((top / name).exists() for top in (PROJECT, PROJECT / "harnessd"))] == []


def test_every_page_task_and_finding_is_listed():
    sources = "".join(file.read_text("utf-8") for file in (PROJECT / "harnessd/reports").glob("*.py"))
    codes = set(re.findall(r'Finding\(\s*"([\w-]+)", (?:"error"|"warning"|severity)', sources))

    assert len(codes) > 20 and [code for code in codes if f"`{code}`" not in page("docs/tidying.md")] == []
    assert [task for task in TASKS if f"`{task}`" not in page("docs/engine-protocol.md")] == []
    assert [file.name for file in PAGES[1:] if f"docs/{file.name}" not in page("README.md")] == []
