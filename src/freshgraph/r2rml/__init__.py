"""R2RML mappings: running one as it is, and turning it into mappings of our own."""
