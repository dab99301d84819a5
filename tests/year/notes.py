"""The person's notes, and what may be where."""

from tests.kit.harness import note_text

# By the name that addresses each. `dentist` is private only because it lies in `health`.
NOTES = {
    "garden": "garden/garden.md",
    "house": "house/house.md",
    "roof": "house/roof/roof.md",
    "work": "projects/work/work.md",
    "health": "health/health.md",
    "dentist": "health/dentist/dentist.md",
    "reading": "Notes/reading.md",
    "money": "Notes/money.md",
}
PRIVATE = ("health", "dentist", "money")
NESTED = (NOTES["roof"], NOTES["dentist"])
ITEMS_PER_SECTION = 8
_PRIVATE_PLACES = ("health/", "Notes/money.")


def first_text(name, new_line):
    def items(opening):
        lines = (new_line(is_private=name in PRIVATE, opening=opening) for _ in range(ITEMS_PER_SECTION))
        return "".join(f"- {'[ ] ' * (opening == 'order')}{line}\n" for line in lines)

    header = "privacy: local\n" if name in ("health", "money") else ""
    actions, context, ideas = items("order"), items("we got"), items("maybe borrow")
    if not is_tracked(NOTES[name]):
        return note_text(name, header=header, actions=actions, context=context, ideas=ideas)
    return f"---\ntags: [home]\n{header}---\n## Tasks\n{actions}\n## Notes\n{context}\n## Someday\n{ideas}"


def daily_note(day):
    return f"Daily/{day}.md"


def daily_text(day):
    return f"# {day:%A}\n\nA quiet day.\n\n## Incoming\n"


def is_tracked(path):
    return path.startswith("Notes/")


def is_private(path):
    return path.startswith(_PRIVATE_PLACES)


def is_trash(path):
    return "trash/" in path and path.endswith(".md")


def is_note(path):
    return "trash/" not in path and path.endswith(".md")
