import re
from pathlib import Path
from re import _parser

import harnessd

_POSSESSIVE_GROUP = re.compile(r"\)(?:[*+?]|\{[0-9,]+\})\+")


def repeats(node):
    if isinstance(node, tuple) and node and node[0] is _parser.POSSESSIVE_REPEAT:
        yield node[1][2]
    if isinstance(node, tuple | list | _parser.SubPattern):
        for child in node:
            yield from repeats(child)


def test_a_possessive_group_is_atomic():
    """Before Python 3.11.5, as on Debian 12, `(?:…)*+` keeps part of a turn that failed. `(?>…)*+` does not."""
    package, checked = Path(harnessd.__file__).parent, 0
    for file in (file for file in package.rglob("*.py") if _POSSESSIVE_GROUP.search(file.read_text("utf-8"))):
        module = __import__(".".join(file.relative_to(package.parent).with_suffix("").parts), fromlist=["_"])
        for pattern in patterns_in(list(vars(module).values())):
            for body in repeats(_parser.parse(pattern.pattern, pattern.flags)):
                assert len(body) == 1 and (body[0][0] is _parser.ATOMIC_GROUP or body.getwidth() == (1, 1)), pattern
                checked += 1
    assert checked > 20


def patterns_in(value):
    if isinstance(value, re.Pattern):
        yield value
    elif isinstance(value, tuple | list):
        for child in value:
            yield from patterns_in(child)
