"""Config files, parsed once into frozen typed objects. Nothing here opens a source, ledger or store."""
