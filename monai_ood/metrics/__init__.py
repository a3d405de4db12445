"""Measures of accuracy, as pure functions."""
