"""The operating system: child processes, locks, the clock, notifications and readiness.

The only room that starts a process.
"""
