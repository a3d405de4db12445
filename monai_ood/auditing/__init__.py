"""Finding the odd cases where none is known to be normal."""
