"""Where set logic runs."""
