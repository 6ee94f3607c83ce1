"""Watching a model in production: joining labels that come late, and raising alarms."""
