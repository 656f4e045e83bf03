"""The same SQL steps on a Spark cluster.

A step is cut wherever rows must meet: at joins, groups and windows. Spark runs the pieces and shuffles rows between
them. Each task evaluates its piece with DuckDB, so no function has a second spelling.
"""
