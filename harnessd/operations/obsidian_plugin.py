"""Installing the Obsidian plugin, which is built from editors/obsidian and shipped in the package."""

from importlib.resources import files
from pathlib import Path

from harnessd.commit.changeset import Changeset, InstallPluginFile, plugin_folder
from harnessd.config.paths import real_path
from harnessd.errors import UsageError
from harnessd.tree.layout import OBSIDIAN_SETTINGS, obsidian_vault_of
from harnessd.tree.reading import list_names, read_file
from harnessd.workspace import Workspace

_TURN_ON = "Restart Obsidian, then turn on harnessd under Settings, Community plugins."


def prepare_install(workspace: Workspace, named: Path | None) -> Changeset:
    settings = _settings_folder(workspace.path, named)
    folder, changes = plugin_folder(settings), []
    # The manifest comes last: Obsidian ignores a folder that has none.
    for name in ("main.js", "manifest.json"):
        new = (files("harnessd.operations") / "templates" / "obsidian" / name).read_bytes()
        old = read_file(folder / name) if (folder / name).exists() else None
        if old != new:
            changes.append(InstallPluginFile(settings, name, old, new))
    if not changes:
        return Changeset((), f"The plugin in {folder} is up to date.")
    steps = tuple(f"{'Add' if change.old is None else 'Replace'} {change.path}" for change in changes)
    if changes[0].old is not None:
        return Changeset(tuple(changes), "Upgraded the plugin, and kept its settings. Restart Obsidian.", steps)
    remarks = (
        "The plugin files the drafts of an open note once you have left it. A setting turns that off.",
        "It is tested with the daemon and with Obsidian's editor library, but is untried in Obsidian itself.",
    )
    return Changeset(tuple(changes), f"Installed the plugin. {_TURN_ON}", steps, remarks)


def _settings_folder(root: Path, named: Path | None) -> Path:
    if named is None:
        if vault := obsidian_vault_of(root):
            return vault / OBSIDIAN_SETTINGS
        remedy = "Open that folder as a vault in Obsidian first, or name your vault with --vault."
        raise UsageError(f"{root} is not an Obsidian vault, and does not lie in one.", remedy)
    named = named.expanduser().absolute()
    # Obsidian lets the settings folder have any name that begins with a dot.
    is_settings = named.name.startswith(".") and (named.name == OBSIDIAN_SETTINGS or "app.json" in list_names(named))
    settings = named if is_settings else named / OBSIDIAN_SETTINGS
    if not settings.is_dir():
        remedy = "Open it as a vault in Obsidian first. If its settings are not in .obsidian, name their folder."
        raise UsageError(f"{named} is not an Obsidian vault.", remedy)
    vault = real_path(settings.parent)
    if not (vault.is_relative_to(root) or root.is_relative_to(vault)):
        raise UsageError(
            f"No note of {vault} is in the notes folder, {root}.", "Pass --root, or run `harnessd init` there."
        )
    return vault / settings.name
