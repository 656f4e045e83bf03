"""Extract, commit and load, in the order that each kind of run needs."""
