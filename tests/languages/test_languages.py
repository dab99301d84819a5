import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import harnessd
from harnessd.languages import languages, pattern, words
from harnessd.note.confidentiality import reads_as_confidential
from harnessd.note.marks import read_mark
from harnessd.note.titles import Titles, title_for
from harnessd.plan.values.compare import Values, missing

DUTCH = """
titles = { actions = ['Acties'], context = ['Achtergrond'], ideas = ['Ideeën'], incoming = ['Binnenkomend'] }
marks = { actions = ['te doen'] }
dates = { months = { 3 = 'maart' } }
numbers = { words = { 12 = 'twaalf' } }
"""
USE_DUTCH = """
from harnessd.note.marks import read_mark
from harnessd.note.titles import Titles, title_for
from harnessd.plan.values.compare import Values, missing
print(Titles().role_of("BINNENKOMEND"), ascii(title_for("ideas", ["Acties"])), read_mark("Te doen: bellen").section)
print(missing(Values("12 on 3 March").all, [Values("twaalf op 3 maart")]))
"""


def python(code, folder):
    return subprocess.run([sys.executable, "-c", code], cwd=folder, capture_output=True, text=True, check=True).stdout


def test_a_new_language_needs_no_code(tmp_path):
    shutil.copytree(Path(harnessd.__file__).parent, tmp_path / "harnessd")
    (tmp_path / "harnessd/languages/nl.toml").write_text(DUTCH, "utf-8")
    assert python(USE_DUTCH, tmp_path).splitlines() == [r"incoming 'Idee\xebn' actions", "[]"]


def test_starting_the_command_line_reads_no_language(tmp_path):
    code = (
        "import harnessd.cli.app, harnessd.note.parse, harnessd.languages as l; print(l.languages.cache_info().misses)"
    )
    assert python(code, tmp_path) == "0\n"


def keys_of(table, prefix=""):
    for name, value in table.items():
        yield from keys_of(value, f"{prefix}{name}.") if isinstance(value, dict) else [prefix + name.replace(".", "")]


@pytest.mark.parametrize("code", languages())
def test_every_key_is_one_that_english_or_french_explains(code):
    def topics(code):
        return {".".join(key.split(".")[:2]) for key in keys_of(languages()[code])}

    assert topics(code) <= topics("en") | topics("fr")
    for topic in topics(code) - {"name", "common"}:
        assert words(topic) and not pattern(f"<{topic}>").fullmatch("")


@pytest.mark.parametrize(
    ("existing", "added"),
    [("Incoming", "Context"), ("À trier", "Contexte"), ("Ideen", "Kontext"), ("Por hacer", "Contexto")],
)
def test_a_new_section_is_titled_in_the_language_of_the_note(existing, added):
    assert title_for("context", ["Actions", "Ideas", existing]) == added
    assert Titles().role_of(added) == "context"


@pytest.mark.parametrize(
    ("text", "section"),
    [("Aufgabe: Öl kaufen", "actions"), ("tarea: llamar", "actions"), ("Decisión: roble", "context")],
)
def test_marks_are_read_in_german_and_spanish(text, section):
    assert read_mark(text).section == section


@pytest.mark.parametrize(
    ("said", "same", "other"),
    [
        ("Termin am 3. März", "Termin 3 March", "Termin am 4. März"),
        ("um halb drei", "um 2:30", "um 3:30"),
        ("zwölf Bretter", "12 Bretter", "13 Bretter"),
        ("el tres de marzo de 2027", "2027-03-03", "2027-04-03"),
        ("doscientos treinta y cinco euros", "235 €", "230 €"),
        ("el viernes", "on Friday", "el jueves"),
    ],
)
def test_values_are_compared_by_meaning_in_german_and_spanish(said, same, other):
    values = Values(said).of(["number", "date", "currency"])
    assert not missing(values, [Values(same)])
    assert missing(values, [Values(other)])


@pytest.mark.parametrize("text", ["once a week", "très cher", "mal au dos", "quince jam", "buy mayo", "an elf costume"])
def test_a_number_or_a_month_of_another_language_is_not_seen_in_everyday_words(text):
    assert Values(text).of(["number", "date"]) == []


@pytest.mark.parametrize("rule", ["Nie in die Cloud schicken.", "Streng vertraulich.", "Nunca subir a la nube."])
def test_a_confidentiality_rule_is_read_in_german_and_spanish(rule):
    assert reads_as_confidential(rule)
