"""The speed benchmark. From a checkout: `python -m speed --help`."""
