"""Hard deletes: a record and all that came of it, out of the ledger and every target."""
