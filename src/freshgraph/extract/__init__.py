"""From a source to a batch."""
