"""From a table that nobody has described to a first mapping of it."""
