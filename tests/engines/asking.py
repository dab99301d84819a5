"""Asking an adapter one question, with settings that went through the real validation."""

import threading
from importlib import import_module
from pathlib import Path

import pytest

from harnessd.config.validate import validate
from harnessd.engines.contract import EngineError, Reply, Setup
from harnessd.plan.question import Question
from harnessd.plan.schema import PROTOCOL, Plan, Request, RequestBlock

# One unbroken word, so that it is found in any file however it was escaped.
MARKER = "quetzalcoatlus"
DRAFT = f"rappeler Zoë à 9 h ☎ {MARKER}"


def question_about(text: str = DRAFT) -> Question:
    blocks = (RequestBlock("b1", "2026-12-25", text),)
    request = Request(protocol=PROTOCOL, task="distill", theme="calls", rules="", themes=(), items=(), blocks=blocks)
    return Question("distill", request, Plan)


def ask(
    table: dict[str, object],
    question: Question | None = None,
    *,
    cancel: threading.Event | None = None,
    hidden: tuple[Path, ...] = (),
) -> Reply:
    settings = validate({"engines": {"mine": table}}).engines["mine"]
    setup = Setup("mine", settings, hidden, cancel or threading.Event())
    return import_module(f"harnessd.engines.adapters.{settings.kind}").ask(setup, question or question_about())


def failure_of(table: dict[str, object], question: Question | None = None, **surroundings) -> EngineError:
    with pytest.raises(EngineError) as raised:
        ask(table, question, **surroundings)
    assert MARKER not in str(raised.value), "an error's message is logged, so it may not quote the note"
    return raised.value


def files_holding(word: str, *folders: Path) -> list[Path]:
    paths = [path for folder in folders for path in folder.rglob("*") if path.is_file()]
    return [path for path in paths if word.encode() in path.read_bytes()]
