"""Postgres as a target: tables of what each entity has been, and when."""
