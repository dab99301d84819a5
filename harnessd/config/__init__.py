"""Settings: their schema, the file they come from, and the folders harnessd owns.

Reads the configuration file and the environment. Writes nothing.
"""
