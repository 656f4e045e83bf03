"""What the graph has and has not seen, as bundles in the Open Knowledge Format."""
