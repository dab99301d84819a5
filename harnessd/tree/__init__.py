"""What is on disk: the survey of a root, privacy tiers, and the holds set by editors and sync clients.

Reads a root, and editors' own folders. Never writes, and never enters the dashboard or the inbox.
"""
