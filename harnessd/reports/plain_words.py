"""The codes of a note's state and of a change's fate, in a few plain words. Cheap to import."""

FATES = {
    "filed": "filed",
    "transferred": "sent to another theme",
    "covered": "trashed as a repeat",
    "noise": "trashed as noise",
    "ticked": "ticked",
    "replaced": "replaced",
    "retired": "pruned",
}
_CAUSES = {
    "open-in-editor": "open in an editor",
    "syncing": "syncing",
    "sync-conflict": "sync conflict",
    "placeholder": "only in the cloud",
    "changed": "changed meanwhile",
    "read-only": "cannot be written",
    "malformed": "cannot be read",
    "too-large": "too large",
    "privacy": "no engine may see it",
    "budget": "over the budget",
    "hook-failed": "the hook failed",
    "engine-error": "the engine failed",
    "write-error": "a write failed",
    "manual": "filed when you ask",
    "secret": "holds a secret",
    "needs-human": "waiting for you",
    "settling": "to be filed soon",
    "spooled": "kept aside",
    "queued": "ready to file",
    "running": "being filed",
}


def cause_in_words(state: str, reason: str | None) -> str:
    return _CAUSES.get(reason or state, state)
