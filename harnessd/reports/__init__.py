"""Read-only reports on a root.

Reads the root and the state cache. Changes no file in the root.
"""
