"""Keep an RDF knowledge graph in step with its sources."""
