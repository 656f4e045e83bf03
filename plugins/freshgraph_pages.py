"""The on-call pages, for the project in FRESHGRAPH_PROJECT, or else in the include/ folder beside plugins/."""

from pathlib import Path

from freshgraph.airflow.plugin import build_plugin

Pages = build_plugin(Path(__file__).parent.parent / "include")
