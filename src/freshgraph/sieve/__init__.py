"""Keeps erased records out of whatever is read later."""
