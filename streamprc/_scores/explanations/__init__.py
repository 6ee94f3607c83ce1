"""Why a score differs between two sets of rows: the mix of traffic, or the model in some slices."""
