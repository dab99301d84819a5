"""The three definitions: each parses back to the exact arguments."""

import plistlib
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from harnessd.autostart.launch import Launch
from harnessd.autostart.service import MANAGERS
from harnessd.config.places import Places
from harnessd.errors import UsageError
from scripts.reference import sample_definitions
from tests.autostart.fakes import task_arguments, task_field

_PIECES = [*"aé中 %$&\"'\\;<>={}#\u00a0\u2028", "%PATH%", "%h", "${HOME}", "$(Arg0)", "]]>", "&amp;", "\\n"]
texts = st.lists(st.sampled_from(_PIECES), max_size=8).map("".join)


def launch_with(text, python="/bin/python"):
    return Launch("name", python, f"/r{text}", f"/c{text}", {"PATH": f"/p{text}"}, f"PC\\u{text}")


def expected(text, platform):
    return ["-P", "-m", "harnessd", "run", "--config", f"/c{text}", "--root", f"/r{text}", "--service", platform]


def unit_words(unit, key):
    (value,) = re.findall(rf"^{key}=:?(.*)$", unit, re.MULTILINE)
    assert "%" not in value.replace("%%", "")
    return shlex.split(value.replace("%%", "%"))


def test_the_files_in_service_are_what_the_code_renders():
    files = (Path(__file__).parents[2] / "service").iterdir()
    assert {file.name: file.read_bytes().decode() for file in files} == sample_definitions(), "run `make reference`"


@given(texts)
def test_a_unit_parses_back(text):
    unit = MANAGERS["systemd"].render(launch_with(text, f"/py{text}"))
    assert unit_words(unit, "ExecStart")[-11:] == [f"/py{text}", *expected(text, "systemd")]
    assert unit_words(unit, "Environment") == [f"PATH=/p{text}"]


@given(texts)
def test_a_plist_parses_back(text):
    agent = plistlib.loads(MANAGERS["launchd"].render(launch_with(text, f"/py{text}")).encode())
    assert agent["ProgramArguments"] == [f"/py{text}", *expected(text, "launchd")]
    assert agent["EnvironmentVariables"] == {"PATH": f"/p{text}"}


@given(texts)
@example(" ends with\\")
def test_a_task_parses_back_as_printed_and_as_installed(text):
    manager, launch = MANAGERS["windows"](Places(Path("root"))), launch_with(text)
    for xml in (manager.render(launch).encode(), manager.encode(launch)):
        assert task_arguments(xml) == [*expected(text, "windows"), "--env", f"PATH=/p{text}"]
        assert task_field(xml, "LogonTrigger/UserId") == f"PC\\u{text}"


@pytest.mark.skipif(sys.platform != "win32", reason="it takes Windows' own expansion and parser")
def test_windows_itself_reads_a_tasks_arguments_as_meant():
    import winreg

    text = "\\é %PATH%%OS%\\$(Arg0) & 100% 'q' \\%TEMP%\\"
    line = winreg.ExpandEnvironmentStrings(task_field(MANAGERS["windows"].render(launch_with(text)), "Arguments"))
    printed = subprocess.check_output(
        f'"{sys.executable}" -c "import sys; print(ascii(sys.argv[1:]))" {line}', text=True
    )
    assert printed.strip() == ascii([*expected(text, "windows"), "--env", f"PATH=/p{text}"])


def test_a_task_has_no_window_no_time_limit_and_no_care_for_the_battery():
    xml = MANAGERS["windows"].render(launch_with("", r"C:\Zoë & Co\100%\Python.EXE"))
    wanted = {
        "Command": r'"C:\Zoë & Co\100%\pythonw.exe"',
        "ExecutionTimeLimit": "PT0S",
        "DisallowStartIfOnBatteries": "false",
        "StopIfGoingOnBatteries": "false",
        "RunLevel": "LeastPrivilege",
        "Repetition/Interval": "PT5M",
        "MultipleInstancesPolicy": "IgnoreNew",
    }
    assert {name: task_field(xml, name) for name in wanted} == wanted
    with pytest.raises(UsageError, match="variable"):
        MANAGERS["windows"].render(launch_with("", r"C:\%OS%\python.exe"))
