"""From a batch's rows to statements, and from statements to quads."""
