"""Keeping a sentence about a block, which may quote it, in a form that only the block's own text can open."""

import hashlib
import secrets
from contextlib import suppress

_SALT_BYTES = 8


def sealed(sentence: str, block_text: str) -> str:
    salt = secrets.token_bytes(_SALT_BYTES)
    return (salt + _mixed(sentence.encode("utf-8", "replace"), salt, block_text)).hex()


def unsealed(word: str, block_text: str) -> str:
    with suppress(ValueError):
        data = bytes.fromhex(word)
        return _mixed(data[_SALT_BYTES:], data[:_SALT_BYTES], block_text).decode()
    return ""


def _mixed(data: bytes, salt: bytes, block_text: str) -> bytes:
    stream = hashlib.shake_256(salt + block_text.rstrip().encode()).digest(len(data))
    return bytes(byte ^ key for byte, key in zip(data, stream, strict=True))
