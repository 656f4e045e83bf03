"""Questions that the ledger answers by itself, about one entity or another time."""
