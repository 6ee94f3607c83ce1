"""The one way from sources to a summary, which `report`, `watch` and `merge` all take."""
