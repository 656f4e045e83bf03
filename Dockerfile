# Airflow with freshgraph and the example, at the versions that the tests use. docker-compose.yaml runs it.
FROM python:3.14-slim-bookworm

# The example alone needs the last three: its SQLite source, its spreadsheets and its SPARQL server.
COPY pyproject.toml LICENSE README.md requirements.txt /build/
COPY src /build/src
RUN pip install --no-cache-dir --constraint /build/requirements.txt "/build[aws,postgres]" \
    apache-airflow-providers-sqlite openpyxl oxigraph

ENV AIRFLOW_HOME=/opt/airflow
WORKDIR /opt/airflow
COPY dags dags
COPY plugins plugins
COPY include include
COPY deploy/compose/project include
COPY demo demo
COPY deploy/compose/publish.py publish.py

# A new volume takes its owner from the folder that it is mounted on.
RUN useradd --uid 50000 --create-home airflow \
    && mkdir -p logs store include/data \
    && chown -R airflow /opt/airflow
USER airflow
CMD ["airflow", "version"]
