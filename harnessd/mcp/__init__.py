"""Serving a root to interactive agents, and telling each agent how to reach it.

Writes in a root only through the passes; outside it, only its own plugin folder.
"""
