"""The long-running process: watcher, queue, scheduler and socket server.

Owns the threads and the clock. One thread decides; the others only post to it.
"""
