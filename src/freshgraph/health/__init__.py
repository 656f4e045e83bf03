"""Whether the graph can be trusted: sweeps, trends, freshness and alerts."""
