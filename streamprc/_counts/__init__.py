"""The core that each accumulator holds: labels, time, windows and segments under one lock."""
