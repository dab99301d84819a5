"""Reading who said what in a chat export or an agent's transcript, without its tool calls and their results."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import groupby
from typing import Any, Literal, NamedTuple

from msgspec import Struct

from harnessd.note.inert import inert
from harnessd.note.wording import with_lf

Record = dict[str, Any]
# U+E200, the kind, each argument after U+E202, then U+E201. An answer that was stopped may end inside one.
_MARK = re.compile(
    "\ue200(?P<inside>[^\ue200\ue201]*+)\ue201|\ue200(?P<cut>[^\ue200\ue201\n]*+)"
    r"|【\d{1,20}(?::\d{1,9})?†(?:source|L\d{1,9}-L\d{1,9})】|:contentReference\[oaicite:\d{1,9}\]\{index=\d{1,9}\}"
)
_STRAY = re.compile("[\ue200-\ue206]")
_REFERENCE = re.compile(r"turn\d+[a-z_]+\d+\S*")
_SOURCES = ("cite", "filecite", "memcite")
_PICTURES = ("i", "image_group")
_SPEAKERS = {"user": "User", "human": "User", "assistant": "Assistant", "gemini": "Assistant", "model": "Assistant"}
# Other kinds of record repeat a message: as it is queued, as it streams, or as it is sent to the model.
_RECORDS = (None, "message", "message_end", "response_item", *_SPEAKERS)
_ASIDES = ("isMeta", "isSidechain", "isCompactSummary", "isApiErrorMessage")
# A part of any other kind is kept if it has a text.
_WORKINGS = re.compile("think|thought|reason|tool|function|execution|browsing|tether|_context|subtask")
_MEDIA = re.compile("image|document|^file$")
# claude.ai's tools, and ChatGPT's canvas, which write beside the chat.
_WRITES_ASIDE = re.compile(r"artifacts|create_file|canmore\.(?:create|update)_textdoc")
# What agents put in the person's turn on their own.
_INJECTED = re.compile(
    r"<(system-reminder|command-(?:name|message|args)|local-command-\w+|bash-\w+|task-notification|ide_\w+"
    r"|environment_context|user_instructions|turn_aborted|skill)>"
)
_NOT_SAID = ("# AGENTS.md instructions", "[Request interrupted by user")
_MISSHAPEN = (AttributeError, TypeError, ValueError)

Omission = Literal["branch", "file", "artifact", "widget", "damage"]


class Branch(NamedTuple):
    """A chat keeps every edit, retry and rewind as a tree. This is the branch that the person last saw."""

    kept: list[Record]
    abandoned: list[Record]


def _chatgpt_branch(conversation: Record) -> Branch:
    nodes = dict(conversation["mapping"])
    messages = {name: node.get("message") or {} for name, node in nodes.items()}
    newest = max(reversed(messages), key=lambda name: messages[name].get("create_time") or 0, default=None)
    leaf = conversation.get("current_node")
    return _branch(messages, {name: node.get("parent") for name, node in nodes.items()}, leaf, newest)


def _claude_branch(conversation: Record) -> Branch:
    messages = {each.get("uuid") or place: each for place, each in enumerate(conversation["chat_messages"])}
    parents = {name: each["parent_message_uuid"] for name, each in messages.items() if "parent_message_uuid" in each}
    newest = max(reversed(parents), key=lambda name: messages[name].get("created_at") or "", default=None)
    return _branch(messages, parents, conversation.get("current_leaf_message_uuid"), newest)


def _agent_branch(log: list[Record], is_prompt: Callable[[Record], bool]) -> Branch:
    """Of a transcript, in its own order. Pi and Claude Code name each record's parent, and only ever append."""
    records: dict[Any, Record] = {}
    parents: dict[Any, Any] = {}
    leaf = None
    for place, record in enumerate(log):
        is_pis = "parentId" in record
        is_node = (is_pis or "parentUuid" in record) and not record.get("isSidechain")
        name = (is_node and record.get("id" if is_pis else "uuid")) or place
        if is_node and name not in records:
            # Claude Code starts a new tree when it compacts, and the talk goes on.
            is_continued = record.get("subtype") == "compact_boundary"
            parents[name] = leaf if is_continued else record["parentId" if is_pis else "parentUuid"]
            leaf = name if is_pis or is_continued or "message" in record else leaf
        records.setdefault(name, record)
    abandoned = set()
    for name in _split(parents, leaf)[1]:
        # Claude Code also forks for tools that run side by side. Only a prompt starts another branch there.
        if "parentId" in records[name] or parents[name] in abandoned or is_prompt(records[name]):
            abandoned.add(name)
    return Branch([each for name, each in records.items() if name not in abandoned], [records[n] for n in abandoned])


def _branch(messages: Mapping[Any, Record], parents: Mapping[Any, Any], leaf: Any, newest: Any) -> Branch:
    path, others = _split(parents, leaf if leaf in parents else newest)
    placed = {*path, *others}
    # What a missing link has cut off came before.
    kept = [*(name for name in messages if name not in placed), *path]
    return Branch([messages[name] for name in kept], [messages[name] for name in others])


def _split(parents: Mapping[Any, Any], leaf: Any) -> tuple[list[Any], list[Any]]:
    """The path to the leaf, and all that forks from it, parents first. With no links there is neither."""
    if not any(parent in parents for parent in parents.values()):
        return [], []
    rest, path, name = dict(parents), [], leaf
    while name in rest:
        path.append(name)
        name = rest.pop(name)
    children = defaultdict(list)
    for child, parent in rest.items():
        children[parent].append(child)
    others = [child for parent in (name, *path) for child in children.pop(parent, ())]
    for other in others:
        others += children.pop(other, ())
    return path[::-1], others


def _without_marks(text: str, shown: Mapping[str, str]) -> tuple[str, int]:
    """ChatGPT's marks for names, links and sources, as the words that its page shows for them.

    With how many pictures and widgets had no words to keep. `shown` is the export's own Markdown for some marks.
    """
    wordless = 0

    def plain(mark: re.Match[str]) -> str:
        nonlocal wordless
        kind, *arguments = (mark["inside"] or mark["cut"] or "cite").split("\ue202")
        if not arguments and kind not in _SOURCES:
            return kind
        own = "" if kind in (*_SOURCES, *_PICTURES) else _own_words(kind, arguments)
        # An embedded picture would be fetched by the editor.
        given = "" if kind in _PICTURES else shown.get(mark[0], "").replace("![", "[")
        words = own or given if kind.endswith("entity") else given or own
        wordless += not words and kind not in _SOURCES
        return words

    return _STRAY.sub("", _MARK.sub(plain, text)), wordless


def _own_words(kind: str, arguments: list[str]) -> str:
    words = [word for each in arguments if not _REFERENCE.fullmatch(each) and (word := _named_in(each))]
    if kind == "url" and len(words) == 2 and re.fullmatch(r"https?://[^\s<>()]+", words[1]):
        return f"[{words[0]}]({words[1]})"
    return " ".join(words)


def _named_in(argument: str) -> str:
    try:
        value: Any = json.loads(argument) if argument.startswith(("[", "{")) else argument
    except ValueError:
        return argument
    match value:
        # Its type or reference comes first, and a hint that is never shown comes last.
        case [_, str(name), *_] | [str(name)] | {"name": str(name)}:
            return name
        case {"selections": list(products)}:
            return ", ".join(_named_in(json.dumps(each)) for each in products)
    return value if isinstance(value, str) else ""


class Turn(Struct, frozen=True):
    speaker: str
    text: str


class Conversation(NamedTuple):
    title: str
    turns: list[Turn]
    left_out: Counter[Omission]
    # By ChatGPT or claude.ai, rather than written by an agent.
    is_exported: bool = False


def read_conversations(text: str) -> list[Conversation] | None:
    """None when the text is no export or transcript. One that is empty or cannot be read has no turns."""
    if not text.lstrip().startswith(("{", "[")):
        return None
    try:
        found = list(_conversations(*_records(text)))
    except (RecursionError, *_MISSHAPEN):
        return None
    # An export of empty chats is still one, but any JSON may have a key named `messages` or `mapping`.
    is_export = any(each.turns or each.is_exported for each in found)
    return found if is_export else None


def joined(turns: Iterable[Turn], speaker: str) -> Iterator[Turn]:
    """With that speaker's turns in a row as one."""
    for each, run in groupby(turns, lambda turn: turn.speaker):
        texts = [turn.text for turn in run]
        yield from (Turn(each, text) for text in (["\n\n".join(texts)] if each == speaker else texts))


def _records(text: str) -> tuple[list[Any], int]:
    """With the number of damaged lines: a session that was killed leaves half a one."""
    try:
        document = json.loads(text)
    except ValueError:
        records, damaged = [], 0
        # Not `splitlines`: a string may hold U+2028.
        for line in filter(None, map(str.strip, text.split("\n"))):
            try:
                records.append(json.loads(line))
            except ValueError:
                if not (records and line.startswith("{")):
                    raise
                damaged += 1
        return records, damaged
    if isinstance(document, dict):
        document = document.get("conversations", [document])
    return list(document), 0


def _conversations(records: list[Any], damaged: int) -> Iterator[Conversation]:
    log = []
    for record in (record for record in records if isinstance(record, dict)):
        if "mapping" in record or "chat_messages" in record or isinstance(record.get("messages"), list):
            yield _exported(record)
        else:
            log.append(record)
    branch = _agent_branch(log, lambda record: any(turn.speaker == "User" for turn in _Reader(True).turns([record])))
    conversation = _conversation("", branch, is_agents=True)
    conversation.left_out["damage"] += damaged
    yield conversation


def _exported(record: Record) -> Conversation:
    try:
        title = record.get("title") or record.get("name") or (record.get("info") or {}).get("title") or ""
        title = " ".join(_clean(str(title)).split())
        if "mapping" in record:
            found = _conversation(title, _chatgpt_branch(record), is_agents=False)
            return found._replace(is_exported="current_node" in record)
        if "chat_messages" in record:
            return _conversation(title, _claude_branch(record), is_agents=False)
        return _conversation(title, Branch(record["messages"], []), is_agents=True)
    except _MISSHAPEN:
        return Conversation("", [], Counter({"damage": 1}))


def _conversation(title: str, branch: Branch, *, is_agents: bool) -> Conversation:
    reader = _Reader(is_agents)
    turns = list(reader.turns(branch.kept))
    reader.left_out["branch"] += len(list(_Reader(is_agents).turns(branch.abandoned)))
    return Conversation(title, turns, reader.left_out, not is_agents)


class _Reader:
    def __init__(self, is_agents: bool) -> None:
        self._is_agents = is_agents
        self.left_out: Counter[Omission] = Counter()

    def turns(self, records: list[Any]) -> Iterator[Turn]:
        return (turn for record in records if isinstance(record, dict) and (turn := self._turn(record)))

    def _turn(self, record: Record) -> Turn | None:
        metadata = record.get("metadata") or {}
        if metadata.get("is_visually_hidden_from_conversation") or any(record.get(flag) for flag in _ASIDES):
            return None
        match record.get("attachment"):
            # What the person typed while Claude Code was at work.
            case {"type": "queued_command", "prompt": prompt, **rest} if not rest.get("isMeta"):
                record = {"role": "user", "content": prompt}
        if record.get("recipient") not in (None, "all"):
            self.left_out["artifact"] += bool(_WRITES_ASIDE.fullmatch(str(record["recipient"])))
            return None
        if record.get("type") not in _RECORDS:
            return None
        message = next((inner for key in ("message", "payload") if isinstance(inner := record.get(key), dict)), record)
        holder = next((inner for key in ("author", "info") if isinstance(inner := message.get(key), dict)), message)
        speaker = _SPEAKERS.get(str(holder.get("role") or message.get("sender") or message.get("type")))
        if speaker is None:
            return None
        parts = list(_parts(message.get("content") or message.get("parts") or message.get("text")))
        texts = [part for part in parts if isinstance(part, str) and part.strip()]
        if speaker == "User":
            texts = texts or [text for text in _parts(message.get("text")) if isinstance(text, str)]
            texts = list(map(_as_typed, texts)) if self._is_agents else texts
        texts = [*self._shown(texts, metadata), *self._attached(message, [p for p in parts if isinstance(p, dict)])]
        text = "\n\n".join(filter(None, map(_clean, texts)))
        return Turn(speaker, text) if text else None

    def _shown(self, texts: list[str], metadata: Record) -> Iterator[str]:
        references = metadata.get("content_references") or ()
        shown = {each.get("matched_text"): each["alt"] for each in references if each.get("alt")}
        for text in texts:
            plain, wordless = _without_marks(text, shown)
            self.left_out["widget"] += wordless
            yield plain

    def _attached(self, message: Record, parts: list[Record]) -> Iterator[str]:
        """claude.ai turns a long paste into an attachment, and exports the text of each. Others give only a name."""
        self.left_out["artifact"] += sum(bool(_WRITES_ASIDE.fullmatch(str(part.get("name")))) for part in parts)
        media = [part for part in parts if _MEDIA.search(_kind(part))]
        lists = (message.get("attachments"), message.get("files"), (message.get("metadata") or {}).get("attachments"))
        has_text: dict[str, bool] = {}
        for file in (*(file for files in lists for file in files or () if isinstance(file, dict)), *media):
            name = " ".join(str(file.get("file_name") or file.get("filename") or file.get("name") or "").split())
            text = file.get("extracted_content") or ""
            if text or (name and name not in has_text):
                has_text[name] = bool(text)
                yield inert(with_lf(f"(Attached {name or 'text'})\n\n{text}"))
        # A picture may be both a part and a named file.
        self.left_out["file"] += max(len(media), list(has_text.values()).count(False))


def _kind(part: Record) -> str:
    return str(part.get("type") or part.get("content_type") or "text")


def _parts(content: Any) -> Iterator[str | Record]:
    """Each text, and each part that is no text."""
    if isinstance(content, str):
        yield content
    elif isinstance(content, list):
        for part in content:
            yield from _parts(part)
    elif isinstance(content, dict) and not (content.get("synthetic") or content.get("thought")):
        inner = None if _WORKINGS.search(_kind(content)) else content.get("parts") or content.get("text")
        yield from _parts(inner) if inner else [content]


def _as_typed(text: str) -> str:
    pieces, position, command = [], 0, ""
    while (opening := _INJECTED.search(text, position)) and (end := text.find(f"</{opening[1]}>", opening.end())) >= 0:
        pieces.append(text[position : opening.start()])
        inside = text[opening.end() : end].strip()
        command = inside if opening[1] == "command-name" else command
        if opening[1] == "command-args" and inside:
            pieces.append(f"{command} {inside}")
        position = end + len(opening[0]) + 1
    typed = "".join([*pieces, text[position:]]).strip()
    return "" if typed.startswith(_NOT_SAID) else typed


def _clean(text: str) -> str:
    return text.replace("\0", "").encode("utf-8", "replace").decode().strip()
