"""Tables, maps and pictures of results."""
