"""Formulas, intervals and the report, on counts alone."""
