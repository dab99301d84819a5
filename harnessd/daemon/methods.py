"""The socket's methods and their parameters."""

import os
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from harnessd.control.protocol import INVALID_PARAMS, METHOD_NOT_FOUND, RpcError


class Call(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Distill(Call, frozen=True):
    names: tuple[str, ...] = ()
    retry: bool = False

    def __post_init__(self) -> None:
        for name in self.names:
            # JSON can carry half a character, which no path can.
            os.fsencode(name)


class Pause(Call, frozen=True):
    # None is until `resume`.
    seconds: Annotated[float, Meta(gt=0, le=1e9)] | None = None


class OfNote(Call, frozen=True):
    path: str

    def __post_init__(self) -> None:
        os.fsencode(self.path)


class OfBuffer(OfNote, frozen=True):
    text: str


class Propose(OfBuffer, frozen=True):
    unasked: bool = False
    again: bool = False


class Track(OfBuffer, frozen=True):
    pass


class Jot(Call, frozen=True):
    text: str
    # The file whose settings the caller expects to apply.
    config: str | None = None


_METHODS: dict[str, type[Call]] = {
    "status": Call,
    "distill": Distill,
    "pause": Pause,
    "resume": Call,
    "reload": Call,
    "survey": Call,
    "stop": Call,
    "subscribe": Call,
    "propose": Propose,
    "track": Track,
    "undo": OfBuffer,
    "jot": Jot,
    "note": OfNote,
    "web": Call,
}


def read_call(method: str, params: dict[str, Any]) -> Call:
    if method not in _METHODS:
        raise RpcError(METHOD_NOT_FOUND, f"There is no such method. The methods are: {', '.join(_METHODS)}.")
    try:
        return msgspec.convert(params, _METHODS[method])
    except (msgspec.ValidationError, UnicodeError, RecursionError) as error:
        raise RpcError(INVALID_PARAMS, f"Wrong parameters: {str(error)[:200]}.") from None
