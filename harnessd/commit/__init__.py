"""Every change to a root: a `Changeset`, and `commit()`, which alone makes it."""
