"""A callable source. A real one would page through an API and yield a frame for each page."""

import pandas as pd


def sectors():
    yield pd.DataFrame(
        [
            ("climate", "Climate", None),
            ("energy", "Energy storage", "climate"),
            ("food", "Food and farming", "climate"),
            ("health", "Health", None),
            ("diagnostics", "Diagnostics", "health"),
            ("software", "Software", None),
            ("payments", "Payments", "software"),
            ("robotics", "Robotics", "software"),
        ],
        columns=["code", "label", "parent"],
    )
