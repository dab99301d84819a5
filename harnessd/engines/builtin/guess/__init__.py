"""Guessing the section of an unmarked jotting, offline and with no numerical library.

`training/` writes the weights. They depend on `features.py` and the word lists: retrain after changing either.
"""
