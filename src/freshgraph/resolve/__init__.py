"""Decisions about records: which entity each is, and what waits for a person."""
