"""Guessing the section of an unmarked English or French jotting, offline and with the standard library alone.

`training/` writes the weights. They depend on `features.py` and the word lists: retrain after changing either.
"""
