"""Programs that use freshgraph from Python, each measured as a process of its own."""
