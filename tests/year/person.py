"""What the person does at a device."""

import re
from itertools import groupby
from urllib.parse import urlencode

from harnessd.trash.format import add_records, read_records
from tests.kit.harness import eventually
from tests.year import notes
from tests.year.folders import CONFLICT
from tests.year.lines import cores
from tests.year.notes import NOTES, PRIVATE
from tests.year.programs import KilledError

# Drawn like cards, so that a short run meets each of them too.
DEEDS = (
    *["type_in_a_note"] * 4,
    "type_on_both_devices",
    *["type_in_the_daily_note"] * 4,
    *["jot"] * 3,
    *["file_in_an_editor"] * 3,
    *["jot_on_the_page", "place_on_the_page"] * 2,
    *("tick_on_the_page", "undo_on_the_page", "move_on_the_page", "review_on_the_page"),
    *["use_an_editor_that_leaves_no_marker"] * 2,
    *["have_the_daemon_killed"] * 2,
)


class Person:
    def __init__(self, world):
        self._world, self._chance, self._ledger, self._events = world, world.chance, world.ledger, world.events
        self._deeds, self._endings = self._cards(DEEDS), self._cards(("applied", "dropped", "undone", "killed"))
        # By device: the path and the text that such an editor has open.
        self._buffers = {}

    def act(self, device):
        getattr(self, next(self._deeds))(device)

    def _cards(self, cards):
        while True:
            yield from self._chance.sample(cards, len(cards))

    def _theme(self):
        return self._chance.choice(list(NOTES))

    def _line(self, path, share_addressed):
        """Text typed in a private note is private, wherever it is addressed."""
        name = self._theme() if self._chance.random() < share_addressed else None
        line = self._world.new_line(is_private=name in PRIVATE or notes.is_private(path))
        return f"@{name} {line}" if name else line

    def _typed(self, path, text, share_addressed=0.2):
        for _ in range(self._chance.choice((1, 1, 2, 3))):
            self._ledger.write(line := self._line(path, share_addressed), path)
            text += f"\n{line}\n"
        return text

    def type_in_a_note(self, device, path=None):
        path = path or NOTES[self._theme()]
        device.save(path, self._typed(path, device.read(path)))
        kind = "tracked" if notes.is_tracked(path) else "nested" if path in notes.NESTED else "folder"
        self._events.update([f"typed in a {kind} theme", *["typed in a private theme"] * notes.is_private(path)])

    def type_on_both_devices(self, _device):
        path = NOTES[self._theme()]
        for device in self._world.devices:
            self.type_in_a_note(device, path)

    def type_in_the_daily_note(self, device):
        path = notes.daily_note(self._world.clock.today)
        device.save(path, self._typed(path, device.read(path), 0.85))
        self._events["typed in a daily note"] += 1

    def jot(self, device, line=None):
        result = device.run("jot", line := line or self._line("", 0.8), "--json")
        assert result.code == 0, result.text
        self._ledger.write(line)
        self._events["jotted for a held note" if result.json["state"] == "spooled" else "jotted"] += 1

    def file_in_an_editor(self, device):
        name, ending = self._theme(), next(self._endings)
        path = NOTES[name]
        device.start_daemon()
        device.save(f"{path}.lock", "")
        typed = text = self._typed(path, device.read(path))
        self.jot(device, f"@{name} {self._world.new_line(is_private=name in PRIVATE)}")
        try:
            text = device.tell_daemon("propose", path, typed, self._chance.randrange(8) if ending == "killed" else None)
        except KilledError:
            self._events["killed while filing for an editor"] += 1
        if text != typed:
            ending = "applied" if ending == "killed" else ending
            self._events[f"editor's edits {ending}"] += 1
        if ending == "undone":
            device.save(path, text)
            self._world.pass_time(20)
        device.save(path, text if ending == "applied" else typed)
        device.remove(f"{path}.lock")
        self._world.check()

    def use_an_editor_that_leaves_no_marker(self, device):
        """It saves the note that it opened last time, whatever has become of that since, and opens another."""
        if device.name in self._buffers:
            path, text = self._buffers[device.name]
            self._events["stale save"] += (on_disk := device.read(path)) != text
            self._ledger.save_over(cores(on_disk) - cores(text))
            device.save(path, self._typed(path, text))
        self.type_in_a_note(device, path := NOTES[self._theme()])
        self._buffers[device.name] = path, device.read(path)

    def have_the_daemon_killed(self, device):
        self.type_in_a_note(device)
        self._world.kill_after = self._chance.randrange(30)

    def jot_on_the_page(self, device):
        answer = device.visit().post("/jot", text=(line := self._line("", 0.8)))
        assert answer.code == 200, answer.text
        self._ledger.write(line)
        self._acted(device, "jot", answer)

    def place_on_the_page(self, device):
        self._choose(device, "place", "/", "/place")

    def move_on_the_page(self, device):
        self._choose(device, "move", "/history", "/place")

    def undo_on_the_page(self, device):
        self._choose(device, "undo", "/history", "/undo")

    def tick_on_the_page(self, device):
        self._choose(device, "tick", device.visit().theme(self._theme()), "/tick")

    def review_on_the_page(self, device):
        self.type_in_a_note(device, NOTES[name := self._theme()])
        page = device.visit()
        address = page.theme(name)

        def at_rest():
            return "data-busy" not in (answer := page.get(address)).html and answer

        page.press(address, "File now")
        while answer := page.press(eventually(at_rest), "Apply the ticked", leaving=[self._chance.randrange(4)]):
            self._acted(device, "review", answer)

    def _choose(self, device, event, address, action):
        """Presses one of the first buttons that post to `action`."""
        page = device.visit()
        answer = page.get(address)
        assert answer.code == 200, answer.text
        elements = answer.elements()
        by_id = {each["id"]: each for each in elements if each["tag"] == "form" and "id" in each}
        buttons = [(each, each["owner"] or by_id.get(each.get("form"))) for each in elements if each["tag"] == "button"]
        buttons = [(each, form) for each, form in buttons if form and form["action"] == action]
        if not (buttons := [(each, form) for each, form in buttons if form.get("class") != "to-theme"][:20]):
            return
        button, form = self._chance.choice(buttons)
        inputs = [each for each in elements if each["owner"] is form and each["tag"] == "input"]
        fields = {each["name"]: each.get("value", "") for each in (*inputs, button) if "name" in each}
        if fields.get("target") == "noise":
            card = re.search(rf'id="\w+-{re.escape(fields["id"])}".*?</article>', answer.html, re.DOTALL)[0]
            self._ledger.let_go(cores(re.sub("<[^>]*>", "", card)), "noise")
        self._acted(device, event, page.ask("POST", action, urlencode(fields)))

    def _acted(self, device, event, answer):
        # A held note is a refusal, and no error.
        assert answer.code in (200, 400, 409), answer.text
        self._events[f"page: {event}" if answer.code == 200 else "page: refused"] += 1
        device.tell_daemon("notice")

    def merge_conflict_copies(self, device):
        """What only the copy has is added to the note or the trash."""
        for copy in sorted(path for path in device.root.files() if CONFLICT in path):
            if copy.endswith(".md"):
                text = device.read(path := f"{copy.partition(CONFLICT)[0]}.md")
                merge = _with_records if notes.is_trash(path) else _with_lines
                device.save(path, merge(text, device.read(copy)))
            device.remove(copy)

    def tidy(self, device):
        """Deletes the oldest items, so that a note keeps its size."""
        for path in NOTES.values():
            filed, title, incoming = (before := device.read(path)).partition("## Incoming")
            sections = [part.splitlines(keepends=True) for part in re.split("(?m)^(?=## )", filed)]
            for lines in sections:
                for line in [line for line in lines if line.startswith("- ")][: -notes.ITEMS_PER_SECTION]:
                    lines.remove(line)
            after = "".join(line for lines in sections for line in lines) + title + incoming
            if after != before:
                self._ledger.delete(cores(before) - cores(after))
                device.save(path, after)


def _with_lines(note, copy):
    present = cores(note)
    return note + "".join(f"\n{line}\n" for line in copy.splitlines() if cores(line) - present)


def _with_records(trash, copy):
    merged = trash.encode()
    present = {record.render() for _, record in read_records(merged)}
    for theme, found in groupby(read_records(copy.encode()), lambda each: each[0]):
        if absent := [record for _, record in found if record.render() not in present]:
            merged = add_records(merged, theme, absent)
    return merged.decode()
