"""The log and `logs`: bounded, free of note text, and followed across a rotation."""

import json
import subprocess
import sys

from harnessd.daemon import log
from tests.kit.harness import append, eventually, read


def lines(*numbers):
    return "".join(json.dumps({"format": 1, "event": "filed", "note": f"n{number}"}) + "\n" for number in numbers)


def log_file(harness):
    file = harness.config.places.log_file
    file.parent.mkdir(parents=True)
    return file


def test_a_daemons_work_is_logged_without_the_text(harness):
    assert "Nothing is logged yet" in harness.run("logs").err
    harness.theme(incoming="todo: feed the quetzal")
    daemon = harness.daemon()
    eventually(lambda: daemon.call("status")["daemon"]["passes"])
    daemon.stop()

    records = [json.loads(line) for line in harness.run("logs", "--json").out.splitlines()]

    assert [record["event"] for record in records] == ["watching", "filed", "stopped"]
    assert all(record["format"] == 1 and record["timestamp"] and record["level"] == "info" for record in records)
    shown = harness.run("logs", "-n", 2).out
    assert (len(shown.splitlines()), "note=garden" in shown, "\x1b" in shown) == (2, True, False)
    assert "quetzal" not in read(harness.config.places.log_file) + read(daemon.log)


def test_the_last_lines_span_a_rotation_and_skip_damage(harness):
    file = log_file(harness)
    file.with_name("harnessd.log.1").write_text(lines(1, 2))
    file.write_bytes(b'{"cut \xff\n[]\n' + lines(3).encode() + b'{"event": "unfinis')
    shown = [json.loads(line)["note"] for line in harness.run("logs", "--json", "-n", 4).out.splitlines()]
    assert (shown, harness.run("logs", "-n", 0).out) == (["n2", "n3"], "")


def test_following_loses_no_line_at_a_rotation(harness):
    file = log_file(harness)
    append(file, lines(1))
    with subprocess.Popen(harness.command("logs", "-f", "--json"), stdout=subprocess.PIPE) as follower:
        try:
            first = follower.stdout.readline()
            append(file, lines(2))
            file.rename(file.with_name("harnessd.log.1"))
            append(file, lines(3))
            shown = [first, follower.stdout.readline(), follower.stdout.readline()]
        finally:
            follower.kill()
    assert [json.loads(line)["note"] for line in shown] == ["n1", "n2", "n3"]


def test_the_log_is_bounded(harness):
    file = log_file(harness)
    flood = (
        "import sys, pathlib; from harnessd.daemon import log\n"
        "log.open_log(pathlib.Path(sys.argv[1]), to_screen=False)\n"
        "for _ in range(500): log.info('held', detail='x' * 10_000)"
    )
    subprocess.run([sys.executable, "-c", flood, file], check=True)
    sizes = [each.stat().st_size for each in file.parent.iterdir()]
    assert (len(sizes), max(sizes) <= log.MAX_FILE_BYTES) == (3, True)
