"""Documents as a source: names by a model, relationships by patterns, and from both ordinary rows."""
