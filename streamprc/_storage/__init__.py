"""Stored state: bytes, files, and the files of a fleet.

The functions that end in `_with` also carry `extra`, any JSON value that must be stored
atomically with the counts, such as a position in a log. The public ones ignore it.
"""
