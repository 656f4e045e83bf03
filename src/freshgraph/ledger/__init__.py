"""The ledger: immutable Parquet files, and one manifest for each generation."""
