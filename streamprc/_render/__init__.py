"""A summary as tables, JSON, a page or metrics. These only print: they work nothing out."""
