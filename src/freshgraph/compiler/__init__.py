"""The mapping compiler: cells, keys and terms as SQL text. Nothing here reads or writes."""
