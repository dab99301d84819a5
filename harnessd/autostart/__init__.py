"""Having the system start the daemon at login: systemd, launchd and Task Scheduler.

Writes a service's definition and its record, and runs the manager's own tool. Touches no root.
"""
