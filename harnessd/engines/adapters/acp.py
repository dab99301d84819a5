"""The `acp` kind: any agent that speaks the Agent Client Protocol. Its SDK is an optional extra."""

from harnessd.engines.contract import EngineError, Reply, Setup
from harnessd.errors import to_install
from harnessd.plan.question import Question


def ask(setup: Setup, question: Question) -> Reply:
    try:
        from harnessd.engines.adapters._acp_session import converse
    except ImportError:
        fact = f"a part of harnessd is missing. {to_install('acp').removesuffix('.')}"
        raise EngineError(setup.name, "not-installed", fact) from None
    return converse(setup, question)
