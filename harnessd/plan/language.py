"""Noticing that a text was translated. Only a plain change counts: short jottings say little."""

import re

from harnessd.note.titles import fold

_COMMON_WORDS = {
    "English": "the and of to is are was were be been for with that this it its have has had will would should could"
    " not from at by we you they he she my our your their about before after need needs must if when what which"
    " there then than but or in into up out call buy ask check send book tomorrow today next new maybe get",
    "French": "le la les l des du de d un une et est sont etait pour avec que qu qui ce cette ces il elle ils nous"
    " vous je j ne n pas dans sur au aux en par mais ou si chez avant apres faut faire etre avoir ai mes ma sa"
    " ses notre leur tres peut doit c appeler rappeler acheter demander verifier envoyer penser demain prochain",
    "Spanish": "el los las del una y es son para con que por pero como muy hay esta este mas sin de la en un al lo",
    "German": "der die das und ist sind nicht mit fur ein eine einen zu den dem auf ich wir bei nach noch muss von",
    "Italian": "il lo gli della del di che per con una non sono ma anche piu questo alla nel la le un da",
}
_WORDS = {language: frozenset(words.split()) for language, words in _COMMON_WORDS.items()}
# The method's markers are English in any note.
_MARKERS = re.compile(r"the human|suggestion, not adopted|reason not recorded")
_NON_LATIN = "another script"


def language_of(text: str) -> str | None:
    words = _words(text)
    letters = "".join(words)
    if sum(char > "\u036f" for char in letters) * 2 > len(letters):
        return _NON_LATIN
    scores = sorted(((sum(word in known for word in words), language) for language, known in _WORDS.items()))
    (second, _), (best, language) = scores[-2:]
    return language if best >= 2 and best > second else None


def is_translation(source: str, result: str) -> bool:
    before, after = language_of(source), language_of(result)
    if before is None or after is None or before == after:
        return False
    kept = {word for word in _words(source) if len(word) > 1}
    return 2 * len(kept & set(_words(result))) < len(kept)


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", _MARKERS.sub("", fold(text)))
