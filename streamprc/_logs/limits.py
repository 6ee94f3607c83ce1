"""How much a log may hold."""

MAX_LINE = 4 << 20  # bytes in a line, or in a record whose quotes span lines
MAX_LINES_ABOVE_HEADER = 1_000
MAX_LABEL = 10_000  # characters in a label or a segment's key
MAX_NUMBERS = 1_000  # different ones in a column of --by or --explain that --bins does not cut
AHEAD_SECONDS = 300  # how far a row's time may be past the clock
MAX_ARRAY = 256 << 20  # bytes in a JSON array or table, which is held whole
MAX_WORKBOOK = 256 << 20  # bytes in a workbook, once inflated
MAX_NPZ = 2 << 30  # bytes in the wanted arrays of an .npz file, once inflated
MAX_CLASSES = 10_000  # that have a probability
MAX_NAMED_CLASSES = 1_000  # among the keys of objects of probabilities, of which each has a few
MAX_PATH_STEPS = 32  # in the path to a column
