"""Pairing the rows of a log with their labels. A join says what happened, and counts nothing."""
