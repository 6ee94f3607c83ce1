"""The public classes: rows to cells, cells to scores, and to and from a plain record."""
