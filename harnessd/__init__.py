"""harnessd files the drafts in a folder of Markdown notes, and never loses a word.

Only `__version__` is public here. The public interfaces are the command line, the
configuration file, the JSON reports, the socket and the engine protocol.
"""

__version__ = "0.2.0"
