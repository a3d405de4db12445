"""Finding cases, reading files, splitting by subject and making batches."""
