"""Public data sets, read from their official files and written as tasks."""
