"""Cells over time. A window stores integer cells and knows no labels."""
