"""A fitted model: how it is calibrated, how it decides, and its form on disk."""
