"""A chat keeps every edit, retry and rewind as a tree. This finds the branch that the person last saw."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

Record = dict[str, Any]


class Branch(NamedTuple):
    kept: list[Record]
    abandoned: list[Record]


def chatgpt_branch(conversation: Record) -> Branch:
    nodes = dict(conversation["mapping"])
    messages = {name: node.get("message") or {} for name, node in nodes.items()}
    newest = max(reversed(messages), key=lambda name: messages[name].get("create_time") or 0, default=None)
    leaf = conversation.get("current_node")
    return _branch(messages, {name: node.get("parent") for name, node in nodes.items()}, leaf, newest)


def claude_branch(conversation: Record) -> Branch:
    messages = {each.get("uuid") or place: each for place, each in enumerate(conversation["chat_messages"])}
    parents = {name: each["parent_message_uuid"] for name, each in messages.items() if "parent_message_uuid" in each}
    newest = max(reversed(parents), key=lambda name: messages[name].get("created_at") or "", default=None)
    return _branch(messages, parents, conversation.get("current_leaf_message_uuid"), newest)


def agent_branch(log: list[Record], is_prompt: Callable[[Record], bool]) -> Branch:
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
