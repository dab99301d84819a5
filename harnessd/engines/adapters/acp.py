"""The `acp` kind: any agent that speaks the Agent Client Protocol. Its SDK is an optional extra."""

from harnessd.engines.contract import EngineError, Reply, Setup
from harnessd.plan.prompt import Question


def ask(setup: Setup, question: Question) -> Reply:
    try:
        from harnessd.engines.adapters._acp_session import converse
    except ImportError:
        fact = "harnessd lacks its `acp` extra: install harnessd-notes[acp]"
        raise EngineError(setup.name, "not-installed", fact) from None
    return converse(setup, question)
