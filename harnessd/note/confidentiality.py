"""Whether a note's rules for agents ask for confidentiality."""

import re

from harnessd.note.titles import fold

_OUTSIDE = (
    r"(?:cloud|nuage|online|en ligne|internet|remote|distant|extern|hosted|heberge|third.part|tiers\b|provider"
    r"|fournisseur|server|serveur|api\b|openai|anthropic|chatgpt|claude|anyone|anywhere|nulle part|outside"
    r"|(?:a|avec) personne|exterieur)"
)
_MACHINE = r"(?:machine|computer|device|laptop|disk|folder|vault|ordinateur|ordi|appareil|poste|disque|dossier|coffre)"
_NEVER = r"\b(?:never|not|no|nothing|don't|dont|mustn't|cannot|jamais|pas|rien|aucune?|interdit\w*|ni)\b"
_CONFIDENTIAL = re.compile(
    "|".join(
        (
            r"\b(?:confiden(?:tial|tiel)\w*|private|privacy|privee?s?|sensitive|sensibles?|secrecy)\b",
            r"\b(?:secret (?:medical|professionnel)|top.secret|(?:is|est|keep \w+) secret|eyes only)\b",
            rf"\b{_OUTSIDE}[^.\n]{{0,40}}\b(?:forbidden|banned|prohibited|not allowed|off.limits|interdit|proscrit)",
            r"\b(?:ollama|llama\.cpp|lm studio|self.hosted|air.gapped)\b",
            r"\b(?:zdr|nda|offline|hors.ligne|on.device|zero.(?:data.)?(?:retention|conservation))\b",
            r"\blocal(?:ly|e|ement)?[ -](?:only|uniquement|seulement|models?|llm|engines?|ai)\b",
            r"\b(?:only|keep|stays?|remains?|uniquement|seulement|reste\w*|garde\w*|modeles?|moteurs?|ia|trait\w+)\b"
            r"[^.\n]{0,40}\blocal(?! (?:time|currenc|supplier|spelling))",
            rf"{_NEVER}[^.\n]{{0,60}}\b{_OUTSIDE}",
            rf"{_NEVER}[^.\n]{{0,40}}\b(?:share|disclose|upload|transmit|send|sent\b|partag|divulg|transm[ei]|envoy)",
            rf"\b(?:leaves?|off|outside|stays? (?:on|in)|remains? (?:on|in)|keep[^.\n]{{0,20}} on"
            rf"|quitte\w*|sort\w* (?:pas |jamais )?d[eu]|hors|rest\w+ (?:sur|dans))\b[^.\n]{{0,25}}\b{_MACHINE}",
        )
    )
)


def reads_as_confidential(rules: str) -> bool:
    # A sentence may be wrapped over several lines.
    return _CONFIDENTIAL.search(re.sub(r"\n[ \t]*+(?![-*+] )", " ", fold(rules))) is not None
