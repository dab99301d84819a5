"""What the tests of history share."""


def changes(harness, *words):
    result = harness.run("history", *words, "--json")
    assert result.code == 0, result.text
    return result.json["changes"]


def change(harness, text, *words):
    """The newest whose original holds the text."""
    return next(each for each in changes(harness, *words) if text in each["original"])


def undo(harness, text, *words):
    return harness.run("undo", "--change", change(harness, text, *words)["id"], "--yes")


def waiting(harness, *words):
    return harness.run("waiting", *words, "--json").json["blocks"]


def edit(file, old, new):
    assert old.encode() in file.read_bytes()
    file.write_bytes(file.read_bytes().replace(old.encode(), new.encode()))
