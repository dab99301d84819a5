"""Whether a note's rules for agents ask for confidentiality."""

import re

from harnessd.languages import fold, pattern

_CONFIDENTIAL = (
    r"\b<confidentiality.alone>\b"
    r"|\b<confidentiality.outside>[^.\n]{0,40}\b<confidentiality.forbidden>"
    r"|\b<confidentiality.only>\b[^.\n]{0,40}\b<confidentiality.local>"
    r"|\b<confidentiality.never>\b(?:[^.\n]{0,60}\b<confidentiality.outside>|[^.\n]{0,40}\b<confidentiality.share>)"
    r"|\b<confidentiality.leave>\b[^.\n]{0,25}\b<confidentiality.machine>"
)


def reads_as_confidential(rules: str) -> bool:
    # A sentence may be wrapped over several lines.
    return pattern(_CONFIDENTIAL).search(re.sub(r"\n[ \t]*+(?![-*+] )", " ", fold(rules))) is not None
