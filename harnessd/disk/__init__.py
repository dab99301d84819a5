"""The guarded write, recovery, the trash, and creating files.

The only room that changes anything in a root. No write is made without the bytes it expects to replace.
"""
