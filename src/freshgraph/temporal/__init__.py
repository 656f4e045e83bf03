"""The graph through time: timelines, differences and events."""
