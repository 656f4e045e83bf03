"""The peers: their pins, and what runs in their environments."""
