"""Other libraries. Each module imports its own, which comes with the extra of the same name."""
