"""Following a log as it grows: whole lines, each once, from a file or a pipe."""
