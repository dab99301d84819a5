"""The SQLite cache: hashes, dates and counts, never a note's text. Deleting it loses no word.

Touches only its own file.
"""
