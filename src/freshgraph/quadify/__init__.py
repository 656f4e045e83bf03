"""From a batch to the quads that change."""
