"""Which entity each record is, which value each field has, and what stewards decided."""
