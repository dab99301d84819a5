"""The control socket's address, its protocol and its client.

Talks to the socket and reads the endpoint file. Every command imports it, so it imports little.
"""
