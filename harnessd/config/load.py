"""The configuration in force. Flags beat the environment, then the file, then defaults."""

import os
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from harnessd.config.file import Flags, named_root, read_document
from harnessd.config.paths import real_path
from harnessd.config.places import Places
from harnessd.config.schema import Settings, bare_folder_name
from harnessd.config.validate import BadKeyError, validate
from harnessd.errors import ConfigError

ROOT_MARKER = Path(".agents", "harnessd")


class Config(Struct, frozen=True):
    settings: Settings
    file: Path
    # The file as written, which tells a value that was set from a default.
    document: dict[str, Any]
    flags: Flags
    found_root: Path | None
    root_origin: str

    @property
    def root(self) -> Path:
        if self.found_root is None:
            raise ConfigError(
                "No notes folder is set up yet.",
                f"Run `harnessd init FOLDER`. Or pass --root FOLDER, or set `root` in {self.file}.",
            )
        return self.found_root

    @property
    def places(self) -> Places:
        return Places(self.root)


def load_config(flags: Flags) -> Config:
    return config_from(flags, *read_document(flags))


def config_of_root_alone(flags: Flags) -> Config | None:
    """With every other key at its default, for what must work while one of them is wrong."""
    try:
        file, document = read_document(flags)
        config = config_from(flags, file, {key: value for key, value in document.items() if key == "root"})
    except ConfigError:
        return None
    return config if config.found_root else None


def config_from(flags: Flags, file: Path, document: dict[str, Any]) -> Config:
    try:
        settings = _anchored(validate(document), file.parent)
    except BadKeyError as error:
        raise ConfigError(f"{file}: {error}") from None
    root, origin = _choose_root(flags, settings, file)
    return Config(settings, file, document, flags, root, origin)


def _anchored(settings: Settings, folder: Path) -> Settings:
    """A program's relative path starts at the file's folder, so that it means the same to the daemon and a command."""

    def anchor(program: str) -> str:
        return os.path.join(folder, os.path.expanduser(program)) if os.path.dirname(program) else program

    engines = {
        name: replace(
            engine,
            command=(*map(anchor, engine.command[:1]), *engine.command[1:]),
            executable=engine.executable and anchor(engine.executable),
        )
        for name, engine in settings.engines.items()
    }
    return replace(settings, engines=engines)


def _choose_root(flags: Flags, settings: Settings, file: Path) -> tuple[Path | None, str]:
    if named := named_root(flags, settings.root, file):
        return named
    try:
        here = real_path(Path.cwd())
    except OSError:
        return None, "not set"
    for folder in (here, *here.parents):
        if _looks_like_root(folder, settings):
            return folder, "the working directory"
    return None, "not set"


def _looks_like_root(folder: Path, settings: Settings) -> bool:
    trash_names = {"trash", bare_folder_name(settings.folders.trash)}
    try:
        if (folder / ROOT_MARKER).is_dir():
            return True
        return (folder / "AGENTS.md").is_file() and any(
            bare_folder_name(child.name) in trash_names and child.is_dir() for child in folder.iterdir()
        )
    except OSError:
        return False
