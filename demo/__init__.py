"""The example project at work in a local Airflow: `make demo` and `make up`. Not part of the wheel."""
