"""Where rows come from. Each source gives batches, and a position to resume from."""
