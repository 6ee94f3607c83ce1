"""The codec of `Probabilities`, and what it needs of the other parts of this floor."""
