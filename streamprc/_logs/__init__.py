"""Reading prediction logs: files as people save them, as checked columns."""
