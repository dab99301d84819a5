"""Reading who said what in a chat export or an agent's transcript, without its tool calls and their results."""

import json
import re
from collections.abc import Iterator
from itertools import groupby
from typing import Any, NamedTuple

from msgspec import Struct

_SPEAKERS = {"user": "User", "human": "User", "assistant": "Assistant", "gemini": "Assistant", "model": "Assistant"}
# Other kinds of record repeat a message: as it is queued, as it streams, or as it is sent to the model.
_RECORDS = (None, "message", "message_end", "response_item", *_SPEAKERS)
_TEXT_PARTS = ("text", "input_text", "output_text", "audio_transcription")
# What agents put in the person's turn on their own.
_INJECTED = re.compile(
    r"<(system-reminder|command-(?:name|message|args)|local-command-\w+|bash-\w+|task-notification|ide_\w+"
    r"|environment_context|user_instructions|turn_aborted|skill)>"
)
_NOT_SAID = ("# AGENTS.md instructions", "[Request interrupted by user")
# ChatGPT's marks for its sources.
_CITATION = re.compile("\ue200[^\ue200\ue201]{0,2000}\ue201")


class Turn(Struct, frozen=True):
    speaker: str
    text: str


class Conversation(NamedTuple):
    title: str
    turns: list[Turn]


def read_conversations(text: str) -> list[Conversation] | None:
    """None when the text is no export or transcript."""
    if not text.lstrip().startswith(("{", "[")):
        return None
    try:
        try:
            document = json.loads(text)
        except ValueError:
            document = list(_json_lines(text))
        found = list(_conversations(document if isinstance(document, list) else [document]))
    except (RecursionError, AttributeError, TypeError, ValueError):
        return None
    return found or None


def _json_lines(text: str) -> Iterator[Any]:
    # Not `splitlines`: a string may hold U+2028. A session that was killed ends in half a line.
    *lines, last = text.strip().split("\n")
    try:
        yield from [json.loads(line) for line in lines if line.strip()]
        yield json.loads(last)
    except ValueError:
        return


def _conversations(records: list[Any]) -> Iterator[Conversation]:
    loose = []
    for record in (record for record in records if isinstance(record, dict)):
        messages = _branch(record) if "mapping" in record else record.get("chat_messages", record.get("messages"))
        if not isinstance(messages, list):
            loose.append(record)
        elif turns := _turns(messages):
            title = record.get("title") or record.get("name") or record.get("info", {}).get("title") or ""
            yield Conversation(" ".join(str(title).split()), turns)
    if turns := _turns(loose):
        yield Conversation("", turns)


def _branch(conversation: dict[str, Any]) -> list[Any]:
    """ChatGPT keeps every edit and retry as a tree: this is the branch that the person last saw."""
    nodes = dict(conversation["mapping"])
    name, messages = conversation.get("current_node") or next(reversed(nodes), None), []
    while node := nodes.pop(name, None):
        messages.append(node.get("message"))
        name = node.get("parent")
    return messages[::-1]


def _turns(records: list[Any]) -> list[Turn]:
    turns = (turn for record in records if isinstance(record, dict) and (turn := _turn(record)))
    runs = groupby(turns, lambda turn: turn.speaker)
    return [Turn(speaker, "\n\n".join(turn.text for turn in run)) for speaker, run in runs]


def _turn(record: dict[str, Any]) -> Turn | None:
    is_hidden = (record.get("metadata") or {}).get("is_visually_hidden_from_conversation")
    is_aside = any(record.get(flag) for flag in ("isMeta", "isSidechain", "isCompactSummary", "isApiErrorMessage"))
    if is_hidden or is_aside or record.get("recipient") not in (None, "all"):
        return None
    if record.get("type") not in _RECORDS:
        return None
    message = next((inner for key in ("message", "payload") if isinstance(inner := record.get(key), dict)), record)
    holder = next((inner for key in ("author", "info") if isinstance(inner := message.get(key), dict)), message)
    speaker = _SPEAKERS.get(str(holder.get("role") or message.get("sender") or message.get("type")))
    content = message.get("content") or message.get("parts") or message.get("text")
    texts = (_as_said(text) for text in _texts(content))
    text = "\n\n".join(text for text in texts if text and not text.startswith(_NOT_SAID))
    return Turn(speaker, text) if speaker and text else None


def _texts(content: Any) -> Iterator[str]:
    if isinstance(content, str):
        yield content
    elif isinstance(content, list):
        for part in content:
            yield from _texts(part)
    elif isinstance(content, dict) and not (content.get("synthetic") or content.get("thought")):
        kind = content.get("type") or content.get("content_type") or "text"
        if kind in (*_TEXT_PARTS, "multimodal_text"):
            yield from _texts(content.get("parts") or content.get("text"))


def _as_said(text: str) -> str:
    pieces, position = [], 0
    while (opening := _INJECTED.search(text, position)) and (end := text.find(f"</{opening[1]}>", opening.end())) >= 0:
        pieces.append(text[position : opening.start()])
        position = end + len(opening[0]) + 1
    said = _CITATION.sub("", "".join([*pieces, text[position:]])).replace("\0", "")
    return said.encode("utf-8", "replace").decode().strip()
