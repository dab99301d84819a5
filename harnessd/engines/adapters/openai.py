"""The `openai` kind: any server that speaks Chat Completions, such as Ollama, llama.cpp, vLLM or OpenRouter."""

import json
import os
import re
import time
import unicodedata
from collections.abc import Sequence
from typing import Any

from harnessd import __version__
from harnessd.engines.adapters._http import Response, post
from harnessd.engines.adapters._report import Report, having, last, read_report, with_thinking
from harnessd.engines.adapters.child import decoded
from harnessd.engines.contract import EngineError, Reply, Setup, Spent
from harnessd.engines.discovery import is_openrouter
from harnessd.engines.failures import diagnose
from harnessd.note.model import SECTIONS
from harnessd.plan.question import Question
from harnessd.plan.schema import MARKS, Request
from harnessd.plan.verification import VerifyRequest

Schema = dict[str, Any]

# A grammar spells out every choice and every repeat, and servers refuse one that is too large.
_LARGEST = 100
_CHARS_PER_ENTRY = 30
_ZERO_RETENTION = {"zdr": True, "data_collection": "deny"}
# How servers refuse a parameter they do not know. OpenRouter's "Provider returned error" must not match.
_REFUSALS = {
    "reasoning_effort": r"reasoning.?effort|support thinking",
    "response_format": r"response.?format|json.?schema",
    "provider": r"(?:unrecognized|unknown) (?:request argument supplied|parameter|name|field):? \W{0,2}provider\b",
}
# Tokenizers cut text at least this finely before they look anything up.
_PIECE = re.compile(r"[^\w\s]?[^\W\d]+|\d{1,3}|[^\w\s]+")
_TOKENS_PER_PIECE_AT_LEAST = 0.85
_WITHIN_A_WORD = ("Mn", "Mc", "Me", "Cf")
# Scripts without spaces have no such pieces, so they get a floor of tokens for each letter.
_UNSPACED = (
    (re.compile(r"[\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff]"), 0.4),  # Han
    (re.compile(r"[\u3041-\u30ff\uff66-\uff9f]"), 0.2),  # Kana
    (re.compile(r"[\u0e01-\u109f\u1780-\u17ff]"), 0.15),  # Thai, Lao, Tibetan, Burmese, Khmer
)
_SMALLEST_CONTEXT = 2048


def _narrowed_schema(question: Question) -> Schema:
    """The answer's schema, narrowed to the ids of one request.

    A local server turns the schema into a grammar. Left open, it lets a small model write sentences where ids belong,
    and add to a list until it is cut off. No text is bounded, since a grammar would cut it short without a word.
    """
    schema, request = question.schema, question.request
    lists = schema["properties"]
    if isinstance(request, VerifyRequest):
        _members_of(lists["verdicts"], len(request.checks), id=[check.id for check in request.checks])
        _one_of(lists["verdicts"]["items"]["properties"]["section"]["anyOf"][0], SECTIONS)
    elif isinstance(request, Request):
        blocks, items = [block.id for block in request.blocks], [item.id for item in request.items]
        entries = sum(1 + len(block.text) // _CHARS_PER_ENTRY for block in request.blocks)
        _members_of(lists["entries"], entries, section=SECTIONS)
        _members_of(lists["transfers"], len(blocks), block=blocks, theme=[theme.name for theme in request.themes])
        _members_of(lists["covered"], len(blocks), block=blocks, item=items)
        _members_of(lists["done"], len(items), block=blocks, item=items)
        _members_of(lists["stays"], len(blocks), block=blocks)
        entry = lists["entries"]["items"]["properties"]
        entry["blocks"]["minItems"] = 1
        _list_of(lists["noise"], blocks)
        _list_of(entry["blocks"], blocks)
        _list_of(entry["replaces"], items)
        _list_of(entry["cites"], items)
        _one_of(entry["append_to"]["anyOf"][0], items)
        _one_of(entry["mark"]["anyOf"][0], MARKS)
    return schema


def _members_of(node: Schema, most: int, **choices: Sequence[str]) -> None:
    _at_most(node, most if all(choices.values()) else 0)
    for key, words in choices.items():
        _one_of(node["items"]["properties"][key], words)


def _list_of(node: Schema, ids: Sequence[str]) -> None:
    _at_most(node, len(ids))
    _one_of(node["items"], ids)


def _at_most(node: Schema, count: int) -> None:
    if count <= _LARGEST:
        node["maxItems"] = count


def _one_of(node: Schema, words: Sequence[str]) -> None:
    if 0 < len(words) <= _LARGEST:
        node["enum"] = list(words)


def ask(setup: Setup, question: Question) -> Reply:
    settings = setup.settings
    # A hosted model has the schema at the head of its prompt, where one that varies would defeat the cache.
    schema = _narrowed_schema(question) if settings.privacy == "local" else question.schema
    body: dict[str, object] = {
        "model": settings.model,
        "messages": [
            {"role": "system", "content": question.instructions},
            {"role": "user", "content": question.message},
        ],
        "response_format": {
            "type": "json_schema",
            "json_schema": {"name": question.task, "strict": True, "schema": schema},
        },
        "reasoning_effort": settings.effort or "low",
        "stream": False,
    }
    if settings.privacy == "zdr":
        body["provider"] = _ZERO_RETENTION
    return _read(setup, question, _send(setup, body))


def _send(setup: Setup, body: dict[str, object]) -> Response:
    """A request refused for a parameter that the server can do without goes again, without it."""
    settings = setup.settings
    base, mark, query = (settings.base_url or "").partition("?")
    url = f"{base.rstrip('/')}/chat/completions{mark}{query}"
    optional = {"response_format"}
    if settings.effort is None:
        optional.add("reasoning_effort")
    if not is_openrouter(url):
        optional.add("provider")
    headers = _headers(setup)
    deadline = time.monotonic() + settings.timeout_seconds
    while True:
        response = post(setup, url, headers, json.dumps(body).encode(), deadline)
        said = response.body.decode("utf-8", "replace") if response.status in (400, 422) else ""
        refused = {key for key in optional & body.keys() if re.search(_REFUSALS[key], said, re.IGNORECASE)}
        if not refused:
            return response
        body = {key: value for key, value in body.items() if key not in refused}


def _headers(setup: Setup) -> dict[str, str]:
    headers = {"Content-Type": "application/json", "User-Agent": f"harnessd/{__version__}"}
    if setup.settings.api_key_env:
        key = os.environ.get(setup.settings.api_key_env, "").strip()
        if not re.fullmatch(r"[ -~]+", key):
            # The setting is not quoted: people paste the key itself there.
            raise EngineError(setup.name, "logged-out", "the variable that `api_key_env` names holds no key")
        headers["Authorization"] = f"Bearer {key}"
    return headers


def _read(setup: Setup, question: Question, response: Response) -> Reply:
    if 300 <= response.status < 400:
        raise EngineError(setup.name, "offline", f"HTTP {response.status}, a redirect: correct `base_url`")
    if response.status != 200:
        raise _refusal(setup, question, response.status, response.body.decode("utf-8", "replace"), Spent())
    report = read_report(decoded(setup, response.body))
    spent = _spent(report["usage"])
    choice = last(report["choices"].members[:1])
    # OpenRouter has sent its 200 by the time a provider fails.
    if error := report["error"] or choice["error"]:
        raise _refusal(
            setup, question, error["code"].count, json.dumps({"error": error.value}, ensure_ascii=False), spent
        )
    read_tokens = spent.input_tokens + spent.cached_tokens
    if _was_shortened(question, read_tokens, by_ollama=report["system_fingerprint"].text == "fp_ollama"):
        raise EngineError(setup.name, "prompt-truncated", f"it read only {read_tokens} tokens", spent=spent)
    stop = choice["finish_reason"].text
    if stop == "length":
        raise EngineError(setup.name, "cut-off", spent=spent)
    content = choice["message"]["content"]
    text = content.text or "".join(part["text"].text for part in having(content.members, "type", "text"))
    if stop == "content_filter" or choice["message"]["refusal"].text:
        raise EngineError(setup.name, "refused", said=choice["message"]["refusal"].text, spent=spent)
    if stop == "error" or not text:
        raise EngineError(setup.name, "bad-output", "it holds no finished message", spent=spent)
    return Reply(text, spent)


def _was_shortened(question: Question, read_tokens: int, *, by_ollama: bool) -> bool:
    """Ollama drops what does not fit its context and answers all the same; only its count shows it."""
    # A small excess hides within the estimate below, but leaves a count that is exactly a usual context size.
    if by_ollama and read_tokens >= _SMALLEST_CONTEXT and read_tokens.bit_count() == 1:
        return True
    return 0 < read_tokens < _fewest_tokens(question.prompt)


def _fewest_tokens(text: str) -> float:
    # A combining vowel or accent belongs to its word, and `\w` would end the word there.
    text = text.translate({ord(char): None for char in set(text) if unicodedata.category(char) in _WITHIN_A_WORD})
    fewest = 0.0
    for script, tokens_per_letter in _UNSPACED:
        text, letters = script.subn(" ", text)
        fewest += tokens_per_letter * letters
    return fewest + _TOKENS_PER_PIECE_AT_LEAST * len(_PIECE.findall(text))


def _refusal(setup: Setup, question: Question, status: int, body: str, spent: Spent) -> EngineError:
    kind, error = diagnose(body, question.message, status), read_report(body)["error"]
    # OpenRouter's moderation gives its reasons apart from the message.
    reasons = ", ".join(reason.text for reason in error["metadata"]["reasons"].members)
    said = f"{error['message'].text} ({reasons})" if reasons else body
    if key := os.environ.get(setup.settings.api_key_env or "", "").strip():
        said = said.replace(key, "[key]")
    fact = ", ".join(filter(None, [f"HTTP {status}" if status else "", reasons and "flagged by moderation"]))
    return EngineError(setup.name, kind, fact, said=said, spent=spent)


def _spent(usage: Report) -> Spent:
    prompt = usage["prompt_tokens"].count
    cached = usage["prompt_tokens_details"]["cached_tokens"].count or usage["prompt_cache_hit_tokens"].count
    # Nearly all servers count cached tokens within the prompt's.
    fresh = prompt - cached if prompt >= cached else prompt
    spent = Spent(fresh, cached, usage["completion_tokens"].count, usage["cost"].number)
    return with_thinking(spent, usage["total_tokens"])
