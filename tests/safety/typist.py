"""Adds numbered lines to a note until its stdin closes, then prints how many.

Usage: python typist.py NOTE STYLE GAP_SECONDS MOST_LINES
"""

import os
import select
import sys
import time


def append(note, line, pause=0):
    with open(note, "ab") as stream:
        time.sleep(pause)
        stream.write(line)


def load(note):
    with open(note, "rb") as stream:
        return stream.read()


def store(file, data):
    with open(file, "wb") as stream:
        stream.write(data)


def by_rename(note, line):
    store(f"{note}.tmp", load(note) + line)
    os.replace(f"{note}.tmp", note)


def as_vim(note, line):
    data = load(note) + line
    os.rename(note, f"{note}~")
    store(note, data)
    os.unlink(f"{note}~")


STYLES = {
    "append": append,
    "in place": lambda note, line: store(note, load(note) + line),
    "rename": by_rename,
    "slow": lambda note, line: append(note, line, 0.001),
    "rename away": as_vim,
}


def line_of(number):
    return f"todo: line {number}\n\n".encode()


if __name__ == "__main__":
    count, gap_seconds = 0, float(sys.argv[3])
    while count < int(sys.argv[4]) and not select.select([sys.stdin], [], [], gap_seconds)[0]:
        STYLES[sys.argv[2]](sys.argv[1], line_of(count))
        count += 1
    print(count)
