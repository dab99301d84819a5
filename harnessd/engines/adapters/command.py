"""The `command` kind: any program that reads a prompt or a JSON request, and prints its answer."""

from harnessd.engines.adapters.child import decoded, environment, last_words, run_engine, scratch_folder
from harnessd.engines.contract import EngineError, Reply, Setup
from harnessd.engines.failures import diagnose
from harnessd.plan.question import Question, as_json


def ask(setup: Setup, question: Question) -> Reply:
    stdin = as_json(question.request) + "\n" if setup.settings.input == "json" else question.prompt
    with scratch_folder() as folder:
        finished = run_engine(setup, setup.settings.command, stdin=stdin, cwd=folder, env=environment(setup))
    if not finished.succeeded:
        said = last_words(finished)
        raise EngineError(setup.name, diagnose(said, stdin), f"exit code {finished.exit_code}", said=said)
    return Reply(decoded(setup, finished.stdout))
