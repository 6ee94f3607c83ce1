"""One moment of an accumulator, by label, from which any of its scores can be read."""
