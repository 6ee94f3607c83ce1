"""A summary as one HTML page."""
