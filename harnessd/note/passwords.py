"""Secrets that have no shape of their own, told by the label that people give them.

A label looks at a bounded number of tokens, so that the time stays in proportion to the text.
"""

import re
from collections.abc import Iterable, Iterator

from harnessd.languages import fold, pattern, words
from harnessd.note.tokens import (
    CODE,
    GRAMMAR,
    MASK,
    MIXED,
    SIGNS,
    STRONG,
    WEAK,
    Label,
    Token,
    is_a,
    is_random,
    labels_in,
    tokens_of,
)

Span = tuple[int, int]
# Where its label starts, where it starts and ends, and its kind.
Found = tuple[int, int, int, str]

_KINDS = {
    **dict.fromkeys(("password", "maybe_password", "wifi", "account", "email"), "password"),
    **dict.fromkeys(("pin", "short_pin", "code", "lock", "door", "device"), "PIN or access code"),
    **dict.fromkeys(("key", "maybe_key"), "key or token"),
    **dict.fromkeys(("recovery", "phrase"), "recovery code"),
}
_COLUMN_KINDS = ("password", "maybe_password", "pin", "short_pin", "key")
_REACH = 14
_UNITS = ("units", "currencies.sure", "currencies.weight_or_money", "dates.months", "times.hour")
_QUOTES = {'"': '"', "`": "`", "'": "'", "“": "”", "«": "»", "„": "“", "‘": "’"}
_YEAR = re.compile(r"19[5-9]\d|20[0-4]\d")
_PRICE = re.compile("(?:00|50|99)$")
_ODD_PASSWORD = re.compile(
    r"(?!\[\[|\[[^\]]*\](?:\(|$)|[<{$%/~]|\S*(?:://|\.[a-z]{2,3}/|\.md|\[\S*\])|[A-Z_]+$|#[a-z]+$)(?=\S*\w\w)\S{6,}"
)
_PHONE = re.compile(r"\d(?:[ .]?\d){8,10}(?![ .]?\d)")
_PHONE_IN_A_LINE = re.compile(r"(?<![\w-])(?<!\d )[0+]\d(?:[ .]?\d){8,9}(?![ .-]?\w*\d)")
_GLUED = re.compile(r"(?<=[A-Za-z#-])\d{4,8}\b")
_GROUPS = re.compile(r"[A-Z\d]{4,8}(?:[ -][A-Z\d]{4,8}){2,15}\b")
_BACKUP_CODE = re.compile(
    r"(?<![\w-])(?!\d{4}-\d\d-\d\d)(?:(?=[a-z-]{0,40}\d)[a-z0-9]{4,}+(?>-[a-z0-9]{4,}+)++|\d{4}(?> \d{4})++"
    r"|\d{3}-\d{3}\b(?!-)"
    r"|[a-z\d]{4,5}(?<![a-z]{4})(?> [a-z\d]{4,5}+\b(?<![a-z]{4})){2,}+"
    r"|(?=[a-z]{0,40}\d)(?![a-z]{4,}\d+\b)[a-z0-9]{6,}+|(?-i:[A-Z]{4,6}(?>-[A-Z]{4,6})++))",
    re.IGNORECASE,
)
_WORD_LIST = re.compile(
    r"(?<!\w)(?:(?:\d{1,2}[.):]? ?|- )?(?>[^\W\d_]|[\u0300-\u036f]){3,14}+(?:[\s,]{1,4}+|\.?$)){6,25}"
)
_NEXT_LINE = re.compile(
    r"\s{1,20}+(?:(?:```|~~~)\w{0,20}\s{1,4}+)?(?:[-*+>] |\d{1,2}[.)] )?(?!##)(.{1,200})$", re.MULTILINE
)
_TABLE = re.compile(r"\n(?P<rule>[ |:]{0,8}-[ :-]{0,200}+\|[ |:\r-]*+\n)(?P<rows>(?>[^\n|]*+\|.*+\n?)*+)")
_ROW = re.compile(r".+")
_CELL = re.compile(r"[ \t]*+((?>[ \t]*+[^\s|])*+)[^|]*+\|?")
_NOTHING = Token(0, 0, "", "", "", 0)


def labelled_secrets(text: str, lines: Iterable[Span]) -> Iterator[Found]:
    read_below = 0
    for start, end in lines:
        if start >= read_below and (table := _TABLE.match(text, end)):
            read_below = table.end()
            yield from _in_columns(text, start, table)
        line = _Line(text, start, end)
        found_end, waiting = 0, None
        for label in line.labels:
            label_start = line.tokens[label.first].start
            if label_start < found_end:
                continue
            if span := line.value_of(label):
                # A plain word may only have named what the password is for.
                is_sure = not text[slice(*span)].isalpha()
                found_end, waiting = span[1], label if not is_sure and line.leaves_value_below(label) else None
                yield min(label_start, span[0]), *span, _KINDS[label.kind]
            elif line.leaves_value_below(label) and (waiting is None or label.kind in ("password", "pin")):
                waiting = label
        if waiting and start >= read_below:
            for span in _below(text, end, waiting.kind, line.at(len(line.tokens) - 1).raw in SIGNS):
                read_below = span[1]
                yield line.tokens[waiting.first].start, *span, _KINDS[waiting.kind]


class _Line:
    def __init__(self, text: str, start: int, end: int) -> None:
        self._text, self._end = text, end
        self.tokens = tokens_of(text, start, end)
        labels = sorted(labels_in(self.tokens), key=lambda label: label.first)
        self._kinds = {index: label.kind for label in labels for index in range(label.first, label.after)}
        self.labels = [label for label in map(self._in_context, labels) if label.kind in _KINDS]

    def at(self, index: int) -> Token:
        return self.tokens[index] if 0 <= index < len(self.tokens) else _NOTHING

    def value_of(self, label: Label) -> Span | None:
        match label.kind:
            case "password" | "maybe_password":
                finders = (self._password, self._words, self._code, self._last_word, self._before)
                return next((span for find in finders if (span := find(label))), None)
            case "wifi" | "account" | "email":
                return self._login(label)
            case "key" | "maybe_key":
                return self._key(label)
            case "recovery" | "phrase":
                return _recovery_codes(self._text, self._label_end(label), label.kind)
            case "device" if not self._is_near(label, "opens"):
                return None
            case "device":
                return self._code(label) or self._password(label) or self._before(label)
        return self._code(label) or self._before(label)

    def leaves_value_below(self, label: Label) -> bool:
        """Whether the line ends as a title does, or in the middle of giving the value."""
        if label.kind in ("door", "device", "email", "maybe_key") or len(self.tokens) - label.after > 6:
            return False
        last = self.tokens[-1]
        if last.raw in SIGNS or is_a(last.word, "is"):
            return self.at(len(self.tokens) - 2).raw != MASK
        is_talk = any(token.is_talk() or token.raw == MASK for token in self.tokens[:8])
        return len(self.tokens) <= 7 and (label.after == len(self.tokens) or not is_talk)

    def _in_context(self, label: Label) -> Label:
        """A code for the wifi is a password, and a code for a door is a PIN."""
        is_initial = label.after - label.first == 1 and sum(map(str.isalpha, self.tokens[label.first].word)) == 1
        if is_initial and self.at(label.after).raw != ":":
            return label._replace(kind="none")
        if label.kind in ("code", "maybe_key", "maybe_password") and self._is_near(label, "wifi", reach=3):
            return label._replace(kind="password")
        if label.kind == "code":
            follows_figures = self.at(label.first - 1).word.isdigit()
            if self._is_public(label.first - (0 if follows_figures else 2), label.after + 3):
                return label._replace(kind="none")
            if self._is_near(label, "lock", "door", "device"):
                return label._replace(kind="pin")
        return label

    def _is_near(self, label: Label, *kinds: str, reach: int = 6) -> bool:
        return any(self._kinds.get(index) in kinds for index in range(label.first - reach, label.after + reach))

    def _is_public(self, first: int, after: int) -> bool:
        heads = (re.sub(r"-?codes?$", "", token.word) for token in self.tokens[max(first, 0) : after])
        return any(is_a(head, "public") for head in heads)

    def _label_end(self, label: Label) -> int:
        last = self.tokens[label.after - 1]
        return last.start + len(last.raw)

    def _following(self, label: Label, reach: int = _REACH) -> Iterator[int]:
        """Up to a mask, which was this label's value."""
        for index in range(label.after, min(label.after + reach, len(self.tokens))):
            if self.tokens[index].raw == MASK or self.tokens[index].raw.startswith("%%"):
                return
            yield index

    def _is_given(self, label: Label, index: int) -> bool:
        """Whether the token comes right after the label, a colon or "is"."""
        index -= 1
        while index >= label.after and not self.at(index).word and self.at(index).raw not in SIGNS:
            index -= 1
        if is_a(self.at(index).word, "articles") and is_a(self.at(index - 1).word, "is"):
            return True
        return index < label.after or self.at(index).raw in SIGNS or is_a(self.at(index).word, "is")

    def _has_talk(self, first: int, after: int) -> bool:
        between = range(max(first, 0), after)
        return any(self.at(index).is_talk() and index not in self._kinds for index in between)

    def _span(self, index: int, after: int | None = None) -> Span:
        return self.tokens[index].start, self.tokens[(after or index + 1) - 1].end

    def _to_the_end(self, index: int) -> Span:
        """A password may hold spaces, so what follows it on the line goes with it."""
        start, end = self._span(index)
        return start, end + len(self._text[end : min(self._end, end + 300)].rstrip())

    def _password(self, label: Label) -> Span | None:
        """A token that looks like one. The further it is from the label, the more it must look so."""
        for index in self._following(label):
            token, before = self.tokens[index], self.at(index - 1)
            found, is_given = token.strength, self._is_given(label, index)
            if not found or (CODE.fullmatch(token.value) and found < MIXED) or token.is_network():
                continue
            if label.kind == "maybe_password":
                # "pass Office2027 to Sam"
                is_plain = index == label.after and is_a(self.at(index + 1).word, "prepositions", "becomes")
                is_password = found == STRONG or (found == MIXED and not is_plain and self._is_close(label, index))
            elif is_given:
                is_password = found > WEAK or (not self._has_talk(index, index + 3) and not self._names(index))
            else:
                is_about = is_a(before.word, "prepositions", "articles", "public", "before_numbers")
                is_password = found == STRONG or (found == MIXED and (is_a(before.word, "becomes") or not is_about))
            if is_password:
                return self._to_the_end(index)
        return None

    def _names(self, index: int) -> bool:
        """In "password MyBank: see Sam", the token names what the password is for."""
        return self.at(index + 1).raw in SIGNS and self.at(index + 1).end > self.tokens[index].end

    def _is_close(self, label: Label, index: int) -> bool:
        between = self.tokens[label.after : index]
        return self._is_given(label, index) or (
            len(between) < 4 and not is_a(between[-1].word, *GRAMMAR, "before_numbers")
        )

    def _words(self, label: Label) -> Span | None:
        """A password made of plain words, which only the sentence tells from talk about one."""
        for index in self._following(label, 10):
            token, before = self.tokens[index], self.at(index - 1)
            is_given, after_sign = self._is_given(label, index), before.raw in (":", "：", "=", "->", "=>", "→")
            if token.raw in SIGNS or is_a(token.word, "is") or not is_given:
                continue
            ends_line = index == len(self.tokens) - 1
            if label.kind == "maybe_password" and not (after_sign and ends_line and len(token.value) > 6):
                continue
            # "password policy: yearly", but "the password I chose: walrus"
            if self._has_talk(label.after, index) and not is_a(self.at(label.after).word, "pronouns"):
                return None
            if after_sign and label.kind == "password" and self._is_all_there_is(token):
                return self._to_the_end(index)
            if closing := _QUOTES.get(token.raw[0]):
                end = self._text.find(closing, token.start + 1, min(self._end, token.start + 200))
                quoted = self._text[token.start + 1 : end].strip() if end > 0 else ""
                is_last = end + 3 >= self._end or index > label.after
                if len(quoted) > 3 and is_last and not re.match(r"[\[<$*{]", quoted) and not is_a(fold(quoted), "talk"):
                    return token.start, end + 1
            if index > label.after and self._is_phrase(index, after_sign):
                return self._to_the_end(index)
        return None

    def _is_all_there_is(self, token: Token) -> bool:
        """Alone after a colon, even what looks like a date or a file's name is the password."""
        said = self._text[token.start : min(self._end, token.start + 100)].strip().rstrip(".,;")
        is_odd = not token.value and not is_a(token.word, "talk") and token.end + 2 >= self._end
        return is_odd and _ODD_PASSWORD.fullmatch(said) is not None

    def _last_word(self, label: Label) -> Span | None:
        """As in "laptop password sunflower", "changed the password to walrus" or "walrus is the password"."""
        last = len(self.tokens) - 1
        if label.kind != "password" or last > 8 or any(token.raw in (MASK, ":") for token in self.tokens):
            return None
        index = last if label.after <= last else 0
        token, before = self.tokens[index], self.at(index - 1)
        if index in self._kinds or not (token.is_word() and token.value.islower()):
            return None
        if index == 0:
            is_told = is_a(self.at(1).word, "is") and is_a(self.at(2).word, "articles")
        elif is_a(before.word, "becomes"):
            is_told = any(is_a(other.word, "changed") for other in self.tokens)
        else:
            others = self.tokens[: label.first] + self.tokens[label.after : last]
            is_named = any(other.value and not is_a(other.word, *GRAMMAR) for other in others)
            is_told = is_named and last < 6 and len(token.value) > 7 and not is_a(before.word, *GRAMMAR)
            is_told = is_told and not (self._has_talk(0, last) or pattern("<secrets.verbs>$").search(token.word))
        return self._span(index) if is_told else None

    def _is_phrase(self, index: int, after_sign: bool) -> bool:
        clause: list[Token] = []
        for token in self.tokens[index : index + 9]:
            if clause and (token.raw[0] in "(#" or not token.word or is_a(token.word, "joins", "for")):
                break
            clause.append(token)
            if token.raw[-1] in ",;.":
                break
        if any(is_a(token.word, "spelling") for token in self.tokens[index + 1 : index + 6]) or len(clause) == 1:
            is_adjective = pattern("<secrets.adjectives>$").search(clause[0].word)
            is_an_aside = self.at(index - 1).raw in SIGNS and index < len(self.tokens) - 1
            return clause[0].is_word() and (after_sign or not (is_an_aside or is_adjective))
        if len(clause) == 2:
            if clause[0].is_word() and clause[1].value.isdigit() and not is_a(clause[0].word, "before_numbers"):
                return True
            return after_sign and all(token.is_word() and token.value.islower() for token in clause)
        plain = [token for token in clause if not is_a(token.word, *GRAMMAR)]
        # Among four random words, one may well be a word of ours.
        may_have_one = len(plain) == len(clause) >= 4 and all(len(token.word) > 3 for token in plain)
        if len(plain) < 3 or sum(not token.value for token in plain) > may_have_one:
            return False
        if len(clause) - len(plain) > 1 or any(is_a(token.word, "prepositions", "units") for token in clause):
            return False
        return after_sign or (len(plain) == len(clause) and clause[0].is_word())

    def _code(self, label: Label) -> Span | None:
        """Figures near the label that are no quantity, date or phone number."""
        last = self.tokens[label.after - 1]
        if label.kind == "pin" and (glued := _GLUED.search(self._text, max(last.start, last.end - 12), last.end)):
            return glued.span()
        after = 0
        for index in self._following(label):
            token, is_given = self.tokens[index], self._is_given(label, index)
            if label.kind == "pin" and is_given and re.search(r"\d[A-Za-z]+\d", token.value) and len(token.value) > 4:
                return self._span(index)
            if index >= after and (after := self._figures_end(index)) and self._is_code_of(label, index, after):
                # "front 8830, back 8803"
                later = (other for other in self._following(label) if other >= after and self.at(other).is_figures())
                alike = [other for other in later if len(self.at(other).value) == len(token.value) > 3]
                return self._span(index, alike[-1] + 1 if alike else after)
        return None

    def _is_code_of(self, label: Label, index: int, after: int) -> bool:
        first, before, distance = self.tokens[index], self.at(index - 1), index - label.after
        is_given = self._is_given(label, index)
        figures = sum(max(1, sum(map(str.isdigit, token.word))) for token in self.tokens[index:after])
        may_be_short = label.kind == "short_pin" or self._is_near(label, "lock", "door", "device", "pin")
        if figures < (3 if may_be_short and label.kind != "door" else 4) or self._is_quantity(index, after, is_given):
            return False
        if label.kind in ("code", "lock", "door") and len(re.findall("[A-Za-z]", first.value)) > 1:
            return False
        ends_clause = after == len(self.tokens) or self.tokens[after - 1].raw[-1] in ",;#*"
        if label.kind == "code" and not (
            is_given or (ends_clause and distance < 3 and not is_a(before.word, *GRAMMAR))
        ):
            return False
        # These labels are everyday words, unless something is being opened.
        is_vague = label.kind in ("lock", "door", "maybe_password") and not self._is_near(label, "opens")
        if is_given and not is_vague:
            return True
        if distance > 7 or self._is_public(label.after, index):
            return False
        is_set = is_a(before.word, "becomes") and not is_vague
        is_talk = self._has_talk(label.after, index) or (distance and self.tokens[label.after].is_participle())
        is_long = {"lock": figures > 4, "password": figures > 5 and ends_clause}.get(label.kind)
        is_opened = label.kind in ("lock", "door") and not is_vague
        if is_talk and not (is_set or is_opened or is_long):
            return False
        if _YEAR.fullmatch(first.value) and not (is_given and distance):
            is_dated = is_a(before.word, "prepositions") or self._has_talk(label.first - 3, after)
            return ends_clause and not (is_vague or is_dated)
        if not is_vague:
            return True
        is_priced = is_a(self.at(label.first - 1).word, "before_numbers") and not self.at(label.first - 2).word
        if self._has_talk(label.first - 3, label.first) or (is_priced and _PRICE.search(first.value)):
            return False
        if label.kind == "lock" or first.raw[-1] in "#*":
            return is_given or ends_clause or (figures > 3 and not _PRICE.search(first.value))
        return ends_clause and (distance < 3 or is_given) and not _PRICE.search(first.value)

    def _figures_end(self, index: int) -> int:
        """The token after a code that starts here, such as `45A78`, `7 24 31` or `four seven one nine`; or 0."""
        after, fits = index, Token.is_spelt_figure if self.at(index).is_spelt_figure() else Token.is_figures
        while after < index + 8 and fits(token := self.at(after)):
            after += 1
            if token.raw[-1] in ",;." or (len(token.word) > 4 and fits is Token.is_figures):
                break
            if is_a(self.at(after).word, "turns") and self.at(after + 1).value.isdigit():
                after += 1
        return after if after > index else 0

    def _is_quantity(self, index: int, after: int, is_given: bool) -> bool:
        first, before, following = self.tokens[index], self.at(index - 1), self.at(after)
        is_unit = is_a(following.word, *_UNITS) or following.raw[:1] in ("€", "$", "£")
        if is_unit and self.tokens[after - 1].raw[-1] not in ",;.":
            return True
        if _PHONE.match(self._text, first.start) and (first.raw[0] == "0" or not is_given):
            return True
        is_set = is_a(before.word, "becomes") and not _YEAR.fullmatch(first.value)
        is_counted = (is_a(before.word, "before_numbers") and index - 1 not in self._kinds) or before.word.isdigit()
        return not (is_given or is_set) and is_counted and before.raw[-1] != ","

    def _before(self, label: Label) -> Span | None:
        """As in "4471 is the door code", or "use Maple2026! as the password" and the like."""
        if label.kind == "door" and not self._is_near(label, "opens"):
            return None
        for index in range(label.first - 1, max(label.first - 8, -1), -1):
            token, following = self.tokens[index], self.tokens[index + 1]
            if token.raw == MASK or (self._has_talk(index, index + 1) and index < label.first - 2):
                return None
            found = token.strength if _KINDS[label.kind] == "password" and not token.is_network() else 0
            is_linked = following.raw in SIGNS or following.raw[0] == "(" or is_a(following.word, "is", "becomes")
            opens_line = not any(token.word for token in self.tokens[max(index - 3, 0) : index])
            if found == STRONG or (found == MIXED and is_linked and label.kind == "password"):
                return self._span(index)
            is_code = token.is_figures() and len(token.value) > 3 and label.kind != "maybe_password"
            if is_code and (is_linked or opens_line) and not self._is_quantity(index, index + 1, False):
                is_sentence = self._has_talk(label.after, label.after + 3) or self._has_talk(index, label.first)
                is_round = _YEAR.fullmatch(token.value) or (label.kind == "lock" and _PRICE.search(token.value))
                if is_a(following.word, "is") or not (is_sentence or is_round):
                    return self._span(index)
        return None

    def _login(self, label: Label) -> Span | None:
        """A password with no label of its own, after a network's or a user's name."""
        found = []
        for index in self._following(label, 8):
            token, before = self.tokens[index], self.tokens[index - 1]
            if self._kinds.get(index) in ("password", "maybe_password") and not token.strength:
                break
            looks = 0 if token.is_network() or is_a(before.word, "public") else token.strength
            # The second of a pair, whose first is the name.
            is_parted = before.raw in ("/", "|") or before.end == token.end or is_a(before.word, "joins")
            has_name = index - label.after > 1 or (is_parted and self.at(index - 2).word in ("admin", "root"))
            is_second = (is_parted and has_name) or (label.kind == "email" and index - label.after < 2)
            is_for_wifi = label.kind == "wifi" and len(token.value) >= 8 and not is_a(before.word, "prepositions")
            ends_pair = has_name and before.raw == "/" and index == len(self.tokens) - 1
            ends_pair = ends_pair and not self._has_talk(label.first - 3, index)
            if (
                looks == STRONG
                or (looks == MIXED and (is_second or is_for_wifi))
                or (looks and is_for_wifi and (is_random(token.value) or ends_pair))
                or (ends_pair and token.value.islower() and len(token.value) > 6)
            ):
                found.append(index)
            elif label.kind == "wifi" and (groups := _GROUPS.match(self._text, token.start, self._end)):
                return groups.span()
        return self._span(found[0], found[-1] + 1) if found else None

    def _key(self, label: Label) -> Span | None:
        for index in self._following(label, 8):
            token = self.tokens[index]
            if self._is_public(label.after, index if label.kind == "maybe_key" else min(index, label.after + 1)):
                return None
            groups = _GROUPS.match(self._text, token.start, self._end)
            if groups and (label.kind == "key" or re.search(r"\d[A-Z]|[A-Z]\d", groups[0])):
                return groups.span()
            value, is_given = token.value, label.kind == "key" and self._is_given(label, index)
            is_mixed = (
                token.strength >= MIXED
                or (len(value) > 19 and value.isalnum())
                or re.search(r"\d[A-Z]|(?:[a-z][A-Z].*){3}", value)
            )
            if (is_random(value) and len(value) >= 16) or (is_given and len(value) >= 8 and is_mixed):
                return self._span(index)
        return None


def _below(text: str, position: int, kind: str, after_sign: bool) -> Iterator[Span]:
    """The values on the lines under a label, each alone or after a name."""
    passed = 0
    while passed < 2 and (line := _NEXT_LINE.match(text, position)):
        tokens, is_first = tokens_of(text, *line.span(1)), not passed and position == line.start()
        if not tokens or len(tokens) > 5 or tokens[-1].raw == MASK:
            return
        last, position = tokens[-1], line.end()
        is_alone, is_named = _ways_set_apart(tokens)
        if _fits(last, kind, is_alone) and (is_alone or is_named or last.strength == STRONG):
            yield (tokens[0] if is_alone else last).start, last.end
        elif kind == "password" and is_first and _is_phrase_alone(tokens, after_sign):
            yield tokens[0].start, last.end
        elif is_alone or is_named:
            passed += 1
        else:
            return


def may_go_on_from_a_label(text: str, start: int, end: int) -> bool:
    """Whether a table or a list of values, under a label above this line, could run through it."""
    line = text[start:end].rstrip()
    listed = _NEXT_LINE.match(f"\n{line}")
    if "|" in line or not line or line.lstrip().startswith(("```", "~~~")):
        return True
    tokens = tokens_of(listed.string, *listed.span(1)) if listed else []
    if not 0 < len(tokens) <= 5:
        return False
    return tokens[-1].strength == STRONG or any(_ways_set_apart(tokens))


def _ways_set_apart(tokens: list[Token]) -> tuple[bool, bool]:
    """Whether the last token is alone on its line, and whether it follows a name."""
    is_alone = tokens[0].end == tokens[-1].end or all(token.value.isdigit() for token in tokens)
    return is_alone, len(tokens) > 2 and (tokens[-2].raw in SIGNS or tokens[-2].raw == "/")


def _is_phrase_alone(tokens: list[Token], after_sign: bool) -> bool:
    is_plain = all(token.is_word() for token in tokens)
    return is_plain and (after_sign if len(tokens) == 1 else len(tokens) > 3 and all(t.raw.islower() for t in tokens))


def _fits(token: Token, kind: str, is_alone: bool) -> bool:
    """Whether a token that is set apart, on a line or in a cell, looks like a value of the kind."""
    value = token.value
    is_code = CODE.fullmatch(value) is not None and token.strength <= WEAK and len(value) > 2
    if _KINDS[kind] == "PIN or access code":
        return is_code and (kind in ("pin", "short_pin") or (is_alone and len(value) > 3))
    if _KINDS[kind] != "password":
        return is_random(value) or (kind == "key" and len(value) >= 8 and token.strength >= MIXED)
    needed = WEAK if kind == "password" and is_alone else STRONG if kind == "account" else MIXED
    return token.strength >= needed and not token.is_network()


def _in_columns(text: str, start: int, table: re.Match[str]) -> Iterator[Found]:
    """The cells under each title that is a label."""
    kinds = []
    for title in _CELL.finditer(text, start, table.start()):
        labels = _Line(text, *title.span(1)).labels
        kinds.append(next((label.kind for label in labels if label.kind in _COLUMN_KINDS), ""))
    for row in _ROW.finditer(text, *table.span("rows")):
        for kind, cell in zip(kinds, _CELL.finditer(text, *row.span()), strict=False):
            tokens = tokens_of(text, *cell.span(1)) if kind else []
            is_word = kind == "password" and tokens and tokens[0].is_word() and all(token.value for token in tokens)
            if is_word or (tokens and _fits(tokens[0], kind, True)):
                yield start, *cell.span(1), _KINDS[kind]


def _recovery_codes(text: str, start: int, kind: str) -> Span | None:
    """A list of words; or the codes on the label's line, and on every following line that holds one."""
    if (listed := _WORD_LIST.search(text, start, start + 600)) and listed.start() < start + 60:
        said = re.findall(r"\w+", fold(listed[0]))
        plain = sum(not (is_a(word, *GRAMMAR, "talk") or word in words("common")) for word in said if word.isalpha())
        if (plain >= 9 and 3 * plain > 2 * sum(map(str.isalpha, said))) or (kind == "phrase" and plain == len(said)):
            return listed.start(), listed.start() + len(listed[0].rstrip())
    span, position = None, start
    for number, line in enumerate(text[start : start + 2000].split("\n") if kind == "recovery" else ()):
        is_listed = _BACKUP_CODE.search(line, 0, 100) and "://" not in line and not _PHONE_IN_A_LINE.search(line)
        if is_listed and (number == 0 or not re.search(r"[^\W\d]{3}", _BACKUP_CODE.sub("", line))):
            codes = list(_BACKUP_CODE.finditer(line))
            span = (span[0] if span else position + codes[0].start(), position + codes[-1].end())
        elif number > 0 and line.strip() and not line.startswith(("```", "~~~")):
            break
        position += len(line) + 1
    return span
