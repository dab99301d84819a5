"""What a folder holds just now, and a sync between two of them that settles conflicts as Syncthing does."""

import os
from datetime import datetime
from functools import cached_property
from pathlib import Path

from tests.year.lines import cores, private_names

CONFLICT = ".sync-conflict-"


class File:
    def __init__(self, path, signature):
        self.data, self.signature = Path(path).read_bytes(), signature

    @cached_property
    def cores(self):
        return cores(self.data.decode(errors="replace"))

    @cached_property
    def private_names(self):
        return private_names(self.data)


class Folder:
    def __init__(self, path):
        self.path, self._files = path, {}

    def files(self):
        """By their path from here. Only those that have changed are read again."""
        known, self._files, skip = self._files, {}, len(str(self.path)) + 1
        for folder, _, names in os.walk(self.path):
            for path in (f"{folder}/{name}" for name in names):
                status, file = os.stat(path), known.get(path[skip:])
                signature = (status.st_mtime, status.st_ctime_ns, status.st_size, status.st_ino)
                self._files[path[skip:]] = file if file and file.signature == signature else File(path, signature)
        return self._files

    def write(self, path, data, moment):
        (file := self.path / path).parent.mkdir(parents=True, exist_ok=True)
        (arriving := file.with_name(".arriving")).write_bytes(data)
        os.utime(arriving, (moment, moment))
        arriving.replace(file)


class Sync:
    def __init__(self, *folders):
        self._folders = folders
        self._agreed = {}

    def run(self, now):
        """Returns the paths that changed, and how many of them were in conflict."""
        sides, changed, conflicts = [folder.files() for folder in self._folders], [], 0
        for path in sorted({*sides[0], *sides[1], *self._agreed}):
            versions = [side.get(path) for side in sides]
            if not (news := [file for file in versions if (file and file.data) != self._agreed.get(path)]):
                continue
            # An edit wins over a deletion, and the later edit over the earlier one.
            winner, *losers = sorted(filter(None, news), key=lambda file: -min(file.signature[0], now)) or [None]
            if losers and losers[0].data != winner.data:
                stem, suffix = os.path.splitext(path)
                copy = f"{stem}{CONFLICT}{datetime.fromtimestamp(now):%Y%m%d-%H%M%S}-ABCDEFG{suffix}"
                self._spread(copy, losers[0], (None, None), now)
                changed.append(copy)
                conflicts += 1
            self._spread(path, winner, versions, now)
            changed.append(path)
        return changed, conflicts

    def _spread(self, path, winner, versions, now):
        self._agreed[path] = winner and winner.data
        for folder, file in zip(self._folders, versions, strict=True):
            if winner is None:
                (folder.path / path).unlink(missing_ok=True)
            elif file is None or file.data != winner.data:
                # What harnessd stamps with the real time is from the simulated year's future.
                folder.write(path, winner.data, min(winner.signature[0], now))
