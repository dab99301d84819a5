"""The doctor's look at the engines, with the variables that the service has rather than this shell's."""

import os
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from harnessd.config.schema import EngineSettings, Settings
from harnessd.engines.adapters.child import environment
from harnessd.engines.budget import budget_hold
from harnessd.engines.contract import EngineError, Setup
from harnessd.engines.discovery import destination_of, installed_kinds, program_of
from harnessd.engines.gateway import Subject, ask_engine
from harnessd.engines.nesting import refuse_inside_engine
from harnessd.engines.routing import provider_hold, route, verifier_of
from harnessd.operations.doctor.diagnosis import Diagnosis, Verdict
from harnessd.plan.question import Question, UnusableReplyError, read_answer
from harnessd.plan.schema import PROTOCOL, Plan, Request, RequestBlock
from harnessd.system.process import find_program
from harnessd.system.sandbox import working_bubblewrap
from harnessd.tree.hold import HeldError, Hold
from harnessd.tree.theme import Tree
from harnessd.workspace import Workspace

_REINSTALL = "Run `harnessd service install` again from this shell"


def examine_engines(
    workspace: Workspace, tree: Tree | None, service_variables: Mapping[str, str] | None, *, probe: bool
) -> Iterator[Diagnosis]:
    settings, shell = workspace.settings, dict(os.environ)
    if probe:
        refuse_inside_engine()
    with _variables(service_variables or shell):
        found = [
            diagnosis
            for name, engine in settings.engines.items()
            for diagnosis in _engine(name, engine, shell, is_service=service_variables is not None)
        ]
        if probe:
            found.append(_probe(workspace))
    yield from found
    yield from _unchecked_wording(settings, tree)
    if others := set(installed_kinds()) - {engine.kind for engine in settings.engines.values()}:
        yield Diagnosis("engines", "ok", f"Also on this PATH, for `harnessd engine use`: {', '.join(sorted(others))}.")
    told = [provider_hold(name, engine) for name, engine in settings.engines.items()]
    for tier in sorted({theme.tier for theme in tree.themes.values() if not theme.is_ignored} if tree else ()):
        if isinstance(held := route(settings, tier), Hold) and held not in told:
            detail = f"No engine may see the themes with `privacy: {tier}`, so their drafts wait."
            yield Diagnosis("privacy", "warning", detail, f'Name one under [privacy], such as {tier} = "builtin".')
    for name, hook in (("before_write", settings.hooks.before_write), ("notify", settings.hooks.notify)):
        if hook and not _where(hook[0], service_variables or shell):
            remedy = "Give its full path under [hooks]."
            yield Diagnosis(f"hook {name}", "failed", f"No program '{hook[0]}' is found.", remedy)
    if hold := budget_hold(settings, workspace.state.usage.get(workspace.clock.today())):
        spent, _, remedy = hold.detail.partition(". ")
        yield Diagnosis("budget", "warning", f"{spent}.", remedy)


def try_engine(workspace: Workspace, service_variables: Mapping[str, str] | None) -> Diagnosis:
    """One call of the default engine, as the service would make it, unless something is plainly missing."""
    name, shell = workspace.settings.engine, dict(os.environ)
    refuse_inside_engine()
    with _variables(service_variables or shell):
        found = _engine(name, workspace.settings.engines[name], shell, is_service=service_variables is not None)
        return next((each for each in found if each.verdict == "failed"), None) or _probe(workspace)


def _unchecked_wording(settings: Settings, tree: Tree | None) -> Iterator[Diagnosis]:
    """For the default engine, and each that a theme would get. A verifier may be too lax for a theme's tier."""
    themes = [theme for theme in tree.themes.values() if not theme.is_ignored] if tree else []
    uses = [(route(settings, theme.tier, theme.header.engine), theme.tier) for theme in themes]
    told = set()
    for name, tier in dict.fromkeys([(route(settings, "cloud"), "cloud"), *uses]):
        if isinstance(name, Hold) or name in told or (engine := settings.engines[name]).kind == "builtin":
            continue
        if engine.verify == "never":
            cause, remedy = 'it has verify = "never"', "Remove that key."
        elif verifier_of(settings, name, tier) is None:
            cause = "no engine can verify them" + ("" if tier == "cloud" else f" in `{tier}` themes")
            remedy = 'Add "verify" to its `tasks`, or name an engine in its `verify_with`.'
        else:
            continue
        told.add(name)
        what = "The drafts that it drops as noise or repeats" if engine.wording == "verbatim" else "Its rewordings"
        yield Diagnosis(f"verify {name}", "warning", f"{what} go unchecked, as {cause}.", remedy)


@contextmanager
def _variables(wanted: Mapping[str, str]) -> Iterator[None]:
    ours = dict(os.environ)
    try:
        os.environ.clear()
        os.environ.update(wanted)
        yield
    finally:
        os.environ.clear()
        os.environ.update(ours)


def _engine(name: str, engine: EngineSettings, shell: Mapping[str, str], *, is_service: bool) -> Iterator[Diagnosis]:
    check, who = f"engine {name}", "The service" if is_service else "This shell"
    passed, program = environment(Setup(name, engine)), program_of(engine)
    goes = f"Text goes to {destination_of(engine)}."
    if hold := provider_hold(name, engine):
        problem, _, remedy = hold.detail.partition(". ")
        yield Diagnosis(check, "failed", f"{problem}.", remedy)
        goes = "It gets no text."
    if program is None:
        yield Diagnosis(check, "ok", goes)
    elif missing := _missing(program, passed):
        remedy = "Install it, or give its full path in the configuration."
        if is_service and not _missing(program, {**shell, **engine.env}):
            remedy = f"{_REINSTALL}, whose PATH has it."
        yield Diagnosis(check, "failed", f"{who} finds no program '{missing}'.", remedy)
    else:
        sandbox = (
            "It cannot see your notes folder." if engine.sandbox and working_bubblewrap() else "It runs in no sandbox."
        )
        yield Diagnosis(check, "ok", f"{who} finds {_where(program, passed)}. {goes} {sandbox}")
    if program is not None:
        yield Diagnosis(check, "ok", f"Variables passed to it: {', '.join(sorted(passed))}.")
    for variable in (*engine.pass_env, *filter(None, [engine.api_key_env])):
        if not (os.environ.get(variable) or variable in engine.env):
            yield _unset(check, variable, who, is_needed=variable == engine.api_key_env, shell=shell)


def _unset(check: str, variable: str, who: str, *, is_needed: bool, shell: Mapping[str, str]) -> Diagnosis:
    verdict: Verdict = "failed" if is_needed else "warning"
    if shell.get(variable):
        return Diagnosis(check, verdict, f"{who} lacks {variable}.", f"{_REINSTALL}, with --keep-env {variable}.")
    # People paste the key itself where its variable's name belongs.
    is_name = re.fullmatch(r"[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+|[A-Z]{1,15}", variable)
    shown = variable if is_name else f"a variable that `{'api_key_env' if is_needed else 'pass_env'}` names"
    remedy = "Set it; for a service, then run `harnessd service install --keep-env NAME`."
    return Diagnosis(check, verdict, f"{who} lacks {shown}.", remedy)


def _where(program: str, variables: Mapping[str, str]) -> str | None:
    try:
        return find_program(program, variables.get("PATH", os.defpath))
    except (OSError, ValueError):
        return None


def _missing(program: str, variables: Mapping[str, str]) -> str | None:
    """The program, or the interpreter that it asks `env` for, as npm's programs do."""
    if (path := _where(program, variables)) is None:
        return program
    try:
        with open(path, "rb") as stream:
            asked = re.match(rb"#! ?/usr/bin/env (?:-S )?(\w[\w.-]*)\s", stream.read(200))
    except OSError:
        return None
    return asked[1].decode() if asked and not _where(asked[1].decode(), variables) else None


def _probe(workspace: Workspace) -> Diagnosis:
    name, started = workspace.settings.engine, time.monotonic()
    blocks = (RequestBlock("b1", workspace.clock.today(), "todo: water the tomatoes"),)
    request = Request(protocol=PROTOCOL, task="distill", theme="garden", rules="", themes=(), items=(), blocks=blocks)
    advice = "Have it print the JSON plan that the prompt asks for, or choose a more capable model."
    try:
        nobody = Subject(Tree(workspace.path, (0, 0), {}))
        plan = read_answer(ask_engine(workspace, name, nobody, Question("distill", request, Plan)), Plan)
    except EngineError as error:
        # Its own words are safe to show: it was given no note.
        said = f" It said: {' '.join(error.said.split()).rstrip('.')}." if error.said else ""
        # For these two, the usual remedy is to run this probe.
        remedies = {"bad-output": advice, "crashed": "Run it by hand, and check its settings."}
        return Diagnosis("probe", "failed", error.problem + said, remedies.get(error.kind, error.remedy))
    except HeldError as error:
        return Diagnosis("probe", "failed", "No call was made.", error.hold.detail)
    except UnusableReplyError as error:
        return Diagnosis("probe", "failed", f"The engine '{name}' answered, but {error}.", advice)
    if "b1" not in (*plan.leaving(), *(stay.block for stay in plan.stays)):
        return Diagnosis("probe", "warning", f"The engine '{name}' answered with a plan that omits the draft.", advice)
    return Diagnosis("probe", "ok", f"The engine '{name}' answered with a plan in {time.monotonic() - started:.1f} s.")
