"""Engines: one contract, one small module per kind, and one gateway that checks tier and budget.

The only room that calls a model. An engine gets text and returns text; it never learns the root's path.
"""
