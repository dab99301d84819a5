"""One module per operation on a theme: read, ask, check, commit.

Every change to a note goes through `commit`, under the same holds, and by way of the trash.
"""
