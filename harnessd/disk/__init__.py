"""The guarded write, recovery, and making, moving and deleting files.

The only room that changes anything in a root. No write is made without the bytes it expects to replace.
"""
