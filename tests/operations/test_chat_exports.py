import json
import zipfile

import pytest

from tests.kit.harness import incoming

NO_PARENT = "00000000-0000-4000-8000-000000000000"


@pytest.fixture
def capture(harness):
    note = harness.theme()

    def run(source, *options):
        """A list is an export, and a tuple the lines of a transcript."""
        if isinstance(source, list | tuple):
            lines = [source] if isinstance(source, list) else source
            source = harness.base / "chat.json"
            source.write_text("\n".join(each if isinstance(each, str) else json.dumps(each) for each in lines))
        result = harness.run("capture", "garden", "--file", source, *options)
        return incoming(note), result.text

    return run


def chatgpt(text, title="", role="user", **metadata):
    message = {"author": {"role": role}, "content": {"content_type": "text", "parts": [text]}, "metadata": metadata}
    return {"title": title, "current_node": "a", "mapping": {"a": {"parent": None, "message": message}}}


def packed(harness, files, as_folder=False):
    path = harness.base / "export.zip"
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content if isinstance(content, str) else json.dumps(content))
        if as_folder:
            archive.extractall(path := harness.base / "export")
    return path


SHARDS = {
    "shared_conversations.json": [{"id": "1", "title": "CHATTER"}],
    "__MACOSX/._conversations-000.json": "\0\5",
    "conversations-010.json": [chatgpt("Third")],
    "conversations-002.json": [],
    "conversations-001.json": [{"title": "Empty", "mapping": {}, "current_node": None}],
    "conversations-000.json": [chatgpt("First"), {"mapping": {"a": "damaged"}}, chatgpt("Second")],
}


@pytest.mark.parametrize("as_folder", [False, True])
def test_every_shard_is_read_in_order(harness, capture, as_folder):
    text, said = capture(packed(harness, SHARDS, as_folder))
    assert text == "User: First\n\nUser: Second\n\nUser: Third"
    assert "Left out: 1 record that cannot be read." in said


def test_one_shard_alone_says_that_there_are_others(harness, capture):
    assert "only a part" in capture(packed(harness, SHARDS, True) / "conversations-010.json")[1]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"shared_conversations.json": [{"id": "1"}]}, "no conversations.json"),
        ({"part-1.zip": ""}, "the zip inside it"),
        (SHARDS | {"conversations-003.json": '[{"title": "cut'}, "conversations-003.json"),
        ({"conversations.json": [{"name": "Empty", "chat_messages": []}]}, "has no conversation"),
    ],
)
def test_an_export_that_cannot_be_read_is_refused_and_never_taken_raw(harness, capture, files, cause):
    text, said = capture(packed(harness, files))
    assert text == "" and cause in said


@pytest.mark.parametrize("text", ['{"mapping": {"a": {"size": 3}}}', '{"role": "user", "content": "Hi"}\nMy own words'])
def test_what_only_looks_like_a_chat_is_kept_as_it_is(capture, text):
    assert capture((text,))[0] == text


def test_an_unpacked_export_in_a_private_theme_is_private(harness, capture):
    harness.theme("health", header="privacy: local")
    text, said = capture(harness.write("health/conversations.json", json.dumps([chatgpt("The knee")])).parent)
    assert text == "" and "`local`" in said


def test_chatgpts_marks_keep_their_words(capture):
    marks = {
        '<entity|["people","Ada Byron","writer"]>': "Ada Byron",
        "<entity|Lyon>": "Lyon",
        '<product_entity|["turn0product1","Felco 2"]>': "Felco 2",
        '<products|{"selections":[["turn0product1","Felco 2"],["turn0product2","Okatsune"]]}>': "Felco 2, Okatsune",
        "<url|the guide|https://example.org/a>": "[the guide](https://example.org/a)",
        "<url|a result|turn0search0>": "a result",
        "<video|Laying a hedge|turn0youtube1>": "Laying a hedge",
        "<cite|turn0search1>": "([Trust](https://example.org/b))",
        "<cite|turn0search2|turn0news3>【4†source】": "",
        '<image_group|{"query":["beech"]}>': "",
        "\ue203Beech\ue204": "Beech",
        "<entity|Stopped here": "Stopped here",
    }
    signs = str.maketrans("<|>", "\ue200\ue202\ue201")
    source = {"matched_text": "<cite|turn0search1>".translate(signs), "alt": marks["<cite|turn0search1>"]}
    answer = "\n".join(f"See {mark}".translate(signs) for mark in marks)

    text, said = capture([chatgpt(answer, role="assistant", content_references=[source])])

    assert text.split("Assistant: ")[1].split("\n") == [f"See {words}" for words in marks.values()]
    assert "1 widget" in said


def claude(name, parent, sender, text, minute=0, **more):
    when = f"2026-01-01T10:{minute:02}:00Z"
    return {"uuid": name, "parent_message_uuid": parent, "sender": sender, "text": text, "created_at": when} | more


EDITED = [
    claude("c", NO_PARENT, "human", "Budget 45k", 2),
    claude("d", "c", "assistant", "Noted 45k", 3),
    claude("a", NO_PARENT, "human", "Budget 40k", 0),
    claude("b", "a", "assistant", "Noted 40k", 1),
]


@pytest.mark.parametrize(("leaf", "sum"), [(None, "45k"), ("b", "40k"), ("gone", "45k")])
def test_of_a_claude_export_the_branch_last_seen_is_kept(capture, leaf, sum):
    text, said = capture([{"chat_messages": EDITED, "current_leaf_message_uuid": leaf}])
    assert text == f"User: Budget {sum}\n\nAssistant: Noted {sum}"
    assert "2 messages that edits" in said


@pytest.mark.parametrize("parents", [(None,) * 3, (NO_PARENT,) * 3, (NO_PARENT, "gone", "b"), ("c", "a", "b")])
def test_messages_that_are_no_tree_stay_whole(capture, parents):
    messages = [claude(name, parent, "human", name.upper()) for name, parent in zip("abc", parents, strict=True)]
    assert capture([{"chat_messages": messages}]) == ("User: A\n\nB\n\nC", "Added to garden.\n")


def test_attachments_keep_their_text_or_their_name(capture):
    paste = {"file_name": "", "extracted_content": "The quote is 900 €.\r\n\r\n@roof todo: pay"}
    artifact = {"type": "tool_use", "name": "artifacts", "input": {"content": "A plan"}}
    messages = [
        claude("a", NO_PARENT, "human", "", attachments=[paste], files=[{"file_name": "hedge.jpg"}]),
        claude("b", "a", "assistant", "", content=[artifact, {"type": "text", "text": "Use <skill>care</skill>."}]),
    ]
    text, said = capture([{"chat_messages": messages}, chatgpt("Read it", attachments=[{"name": "lease.pdf"}])])
    assert text == (
        "User:\n(Attached text)\n\nThe quote is 900 €.\n\n\\@roof todo: pay\n\n(Attached hedge.jpg)\n\n"
        "Assistant: Use <skill>care</skill>.\n\nUser: Read it\n\n(Attached lease.pdf)"
    )
    assert "2 pictures or files that come with no text; 1 version of an artifact" in said


def pi(name, parent, role, text):
    return {"type": "message", "id": name, "parentId": parent, "message": {"role": role, "content": text}}


def code(name, parent, role, text):
    return {"type": role, "uuid": name, "parentUuid": parent, "message": {"role": role, "content": text}}


def rewound(record):
    return (
        record("a", None, "user", "Which hedge?"),
        record("b", "a", "assistant", "Beech."),
        record("c", "b", "user", "decided: budget 40k"),
        record("d", "c", "assistant", "Noted 40k."),
        record("e", "b", "user", "decided: budget 45k"),
    )


@pytest.mark.parametrize("record", [pi, code])
def test_of_a_transcript_the_last_branch_is_kept(capture, record):
    text, said = capture(rewound(record))
    assert text == "User: Which hedge?\n\nAssistant: Beech.\n\nUser: decided: budget 45k"
    assert "2 messages that edits" in said


def test_claude_code_keeps_what_was_said_around_tools_compaction_and_damage(capture):
    queued = {"type": "queued_command", "prompt": "And the gate"}
    text, said = capture(
        (
            code("a", None, "user", "<command-name>/plan</command-name>\n<command-args>the hedge</command-args>"),
            code("b", "a", "assistant", [{"type": "tool_use"}]),
            code("c", "b", "assistant", "Looking."),
            code("d", "b", "user", [{"type": "tool_result", "content": "CHATTER"}]),
            {"type": "attachment", "uuid": "e", "parentUuid": "d", "attachment": queued},
            code("f", "e", "assistant", "Both."),
            '{"type": "assis',
            {"type": "system", "subtype": "compact_boundary", "uuid": "g", "parentUuid": None},
            code("h", "g", "user", "Thanks"),
            code("i", None, "user", "CHATTER") | {"isSidechain": True},
        )
    )
    assert (
        text
        == "User:\n/plan the hedge\n\nAssistant: Looking.\n\nUser: And the gate\n\nAssistant: Both.\n\nUser: Thanks"
    )
    assert "Left out: 1 record that cannot be read." in said


def test_a_session_that_is_resumed_and_rewound_gives_its_new_turns(harness):
    note, transcript = harness.theme(), harness.base / "session.jsonl"
    event = json.dumps({"cwd": str(note.parent), "transcript_path": str(transcript)})
    for count in (4, 5, 5):
        transcript.write_text("\n".join(map(json.dumps, rewound(code)[:count])))
        harness.run("hook", "debrief", stdin=event)
    assert incoming(note).count("40k") == incoming(note).count("45k") == 1
