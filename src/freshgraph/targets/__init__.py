"""Graph stores, each a projection of the ledger."""
