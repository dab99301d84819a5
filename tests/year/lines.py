"""The lines that the person writes. Each has a name in it that no other line has, so that it can be followed."""

import itertools
import re

# The part of a line that must survive: its figure, its thing and its name.
_CORE = re.compile(r"\d+ [a-z]+ from (?:Privo|Publo)[a-z]{5}")
# Long enough not to turn up by chance in what the state encrypts.
_PRIVATE_NAME = re.compile(rb"privo[a-z]{5}")
_THINGS = ("bricks", "bulbs", "stamps", "tiles", "books", "lamps", "hinges", "candles")
# How a line opens, and where a careful engine puts it.
OPENINGS = {"order": "actions", "we got": "context", "maybe borrow": "ideas", "hmm": "stays", "test test": "noise"}
_WEIGHTS = (6, 6, 6, 1, 1)


def new_lines(chance):
    """Returns a function that gives the next line."""
    endings = ("".join(letters) for letters in itertools.product(*("bdklmnrst", "aeiou") * 2, "lmnrs"))

    def new_line(*, is_private=False, opening=None):
        opening = opening or chance.choices(list(OPENINGS), _WEIGHTS)[0]
        name = f"{'Privo' if is_private else 'Publo'}{next(endings)}"
        return f"{opening} {chance.randrange(12, 99)} {chance.choice(_THINGS)} from {name}"

    return new_line


def cores(text):
    return set(_CORE.findall(text))


def private_names(data):
    return {name.decode() for name in _PRIVATE_NAME.findall(data.lower())}


def fate_of(text):
    return next((fate for opening, fate in OPENINGS.items() if opening in text.lower()), "context")
