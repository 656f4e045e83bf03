"""From a batch, or a person's word, to a generation: quadify, resolve, then judge."""
