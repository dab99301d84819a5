"""`python -m fuzz TARGET FOLDER [libFuzzer options]`: the corpus grows in FOLDER, and a find is left beside it."""

import sys
from pathlib import Path

import atheris

from fuzz.seeds import FINDS, SEEDS, WORDS

with atheris.instrument_imports(include=["harnessd", "markdown_it"]):
    import markdown_it  # noqa: F401

    from fuzz.targets import TARGETS

program, name, folder, *options = sys.argv
corpus = Path(folder, name)
corpus.mkdir(parents=True, exist_ok=True)
for number, seed in enumerate((*SEEDS[name], *FINDS.get(name, ()))):
    (corpus / f"seed-{number}").write_bytes(seed)
words = corpus.with_name("words.dict")
words.write_text("".join('"' + "".join(f"\\x{byte:02x}" for byte in word) + '"\n' for word in WORDS))
atheris.Setup([program, str(corpus), f"-dict={words}", f"-artifact_prefix={corpus}-", *options], TARGETS[name])
atheris.Fuzz()
