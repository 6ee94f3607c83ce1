"""`streamprc watch`: a live monitor of a growing log."""
