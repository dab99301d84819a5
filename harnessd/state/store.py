"""Typed records in one SQLite table, rebuilt when damaged."""

import os
import sqlite3
import threading
import zlib
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Generic, TypeVar

import msgspec

from harnessd.errors import StateError, cause_of

FORMAT = 2
T = TypeVar("T")
R = TypeVar("R")
_CHECKSUM_BYTES = 4

# Errors that say nothing against the file: rebuilding would throw good records away.
_PASSING = ("SQLITE_BUSY", "SQLITE_LOCKED", "SQLITE_FULL", "SQLITE_IOERR", "SQLITE_NOMEM", "SQLITE_PROTOCOL")


class Store:
    """Safe to share between threads and between processes."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self._lock = threading.RLock()
        self._connection: sqlite3.Connection | None = None
        self._inode = 0
        # The last failure, until a write succeeds.
        self.problem: StateError | None = None

    def close(self) -> None:
        with self._lock:
            if self._connection is not None:
                with suppress(sqlite3.Error):
                    self._connection.close()
                self._connection = None

    def run(self, work: Callable[[sqlite3.Connection], R], *, writes: bool = False) -> R:
        with self._lock:
            try:
                try:
                    return self._transact(work, writes)
                # A damaged schema is quoted in the error, which Python then fails to decode.
                except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
                    if getattr(error, "sqlite_errorname", "").startswith(_PASSING):
                        raise
                    self._discard()
                    return self._transact(work, writes)
            except (sqlite3.Error, OSError) as error:
                self.close()
                cause = str(error) if isinstance(error, sqlite3.Error) else cause_of(error)
                self.problem = StateError(
                    f"The state file {self._file} cannot be used: {cause}.",
                    "Free some space or fix its permissions; deleting it loses no text.",
                )
                raise self.problem from None

    def _transact(self, work: Callable[[sqlite3.Connection], R], writes: bool) -> R:
        connection = self._connect()
        with connection:
            if writes:
                connection.execute("BEGIN IMMEDIATE")
            result = work(connection)
        self.problem = None if writes else self.problem
        return result

    def _connect(self) -> sqlite3.Connection:
        with suppress(FileNotFoundError):
            # Another process may have rebuilt the file, or the user deleted it.
            if self._connection is not None and self._file.stat().st_ino == self._inode:
                return self._connection
        self.close()
        self._file.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        with suppress(FileExistsError):
            # Only when absent: closing a descriptor would drop this process's locks on the file.
            os.close(os.open(self._file, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
        self._connection = connection = sqlite3.connect(
            self._file, timeout=30, isolation_level=None, check_same_thread=False
        )
        self._inode = self._file.stat().st_ino
        # A cache may lose its last write to a power cut, so it does not pay for syncs.
        connection.execute("PRAGMA synchronous = OFF")
        connection.execute("PRAGMA cache_size = -512")
        version = connection.execute("PRAGMA user_version").fetchone()[0]
        if version == 0:
            connection.executescript(
                "BEGIN IMMEDIATE;"
                "CREATE TABLE IF NOT EXISTS records (topic TEXT, key BLOB, value BLOB, PRIMARY KEY (topic, key));"
                f"PRAGMA user_version = {FORMAT}; COMMIT;"
            )
        elif version == 1:
            # The table is the same. Its records get their themes' keys as each theme is first seen.
            connection.execute(f"PRAGMA user_version = {FORMAT}")
        elif version != FORMAT:
            raise sqlite3.DatabaseError("unknown format")
        return connection

    def _discard(self) -> None:
        self.close()
        for suffix in ("", "-journal"):
            Path(f"{self._file}{suffix}").unlink(missing_ok=True)


class Topic(Generic[T]):
    """The records of one type, by key. One that cannot be read counts as absent, so only writes raise StateError."""

    def __init__(self, store: Store, name: str, record_type: type[T]) -> None:
        self._store = store
        self._name = name
        self._decoder = msgspec.json.Decoder(record_type)

    def get(self, key: str) -> T | None:
        with suppress(StateError):
            return self._store.run(lambda connection: self._read(connection, key))
        return None

    def all(self) -> dict[str, T]:
        query, rows = "SELECT key, value FROM records WHERE topic = ?", []
        with suppress(StateError):
            rows = self._store.run(lambda connection: connection.execute(query, (self._name,)).fetchall())
        records = ((key, self._decode(key, value)) for key, value in rows)
        return {os.fsdecode(key): record for key, record in records if record is not None}

    def put(self, key: str, record: T) -> None:
        self.change({key: record})

    def change(self, records: Mapping[str, T], removed: Iterable[str] = ()) -> None:
        gone = [(self._name, os.fsencode(key)) for key in removed]

        def work(connection: sqlite3.Connection) -> None:
            self._write(connection, records)
            connection.executemany("DELETE FROM records WHERE topic = ? AND key = ?", gone)

        if records or gone:
            self._store.run(work, writes=True)

    def update(self, key: str, revise: Callable[[T | None], T]) -> T:
        """Read, revise and write one record, with no other writer in between."""

        def work(connection: sqlite3.Connection) -> T:
            record = revise(self._read(connection, key))
            self._write(connection, {key: record})
            return record

        return self._store.run(work, writes=True)

    def _read(self, connection: sqlite3.Connection, key: str) -> T | None:
        query = "SELECT value FROM records WHERE topic = ? AND key = ?"
        row = connection.execute(query, (self._name, os.fsencode(key))).fetchone()
        return self._decode(os.fsencode(key), row[0]) if row else None

    def _write(self, connection: sqlite3.Connection, records: Mapping[str, T]) -> None:
        encoded = ((os.fsencode(key), msgspec.json.encode(record)) for key, record in records.items())
        rows = [(self._name, key, _checksum(key, data) + data) for key, data in encoded]
        connection.executemany("INSERT OR REPLACE INTO records VALUES (?, ?, ?)", rows)

    def _decode(self, key: bytes, value: bytes) -> T | None:
        try:
            checksum, data = value[:_CHECKSUM_BYTES], value[_CHECKSUM_BYTES:]
            return self._decoder.decode(data) if checksum == _checksum(key, data) else None
        except (msgspec.DecodeError, TypeError, UnicodeError):
            return None


def _checksum(key: bytes, data: bytes) -> bytes:
    """SQLite does not notice damage inside a value, and one wrong byte could make a private theme pass for public."""
    return zlib.crc32(data, zlib.crc32(key)).to_bytes(_CHECKSUM_BYTES)
