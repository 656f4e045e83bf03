"""The on-call pages. They know nothing of Airflow, and are told who is asking."""
