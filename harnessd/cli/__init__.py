"""The command line: one module for each group of commands, which parses, calls and prints.

Touches the terminal. A module is imported only when one of its commands runs.
"""
