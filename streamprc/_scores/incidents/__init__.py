"""When a score fell, from counts by step. Nothing here looks ahead of the step that it judges."""
