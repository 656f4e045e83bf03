# The example, with its ledger on S3 and its graph in a SPARQL server. See docs/deployment.md.
#   python3 deploy/compose/make_env.py && docker compose up --build
name: freshgraph

x-image: &image
  build: .
  init: true
  restart: unless-stopped

x-healthcheck: &healthcheck
  interval: 5s
  timeout: 10s
  retries: 5
  start_period: 2m

x-airflow: &airflow
  <<: *image
  environment: &environment
    AIRFLOW__API_AUTH__JWT_SECRET: ${AIRFLOW_JWT_SECRET:?run deploy/compose/make_env.py}
    AIRFLOW__API__BASE_URL: http://127.0.0.1:${AIRFLOW_PORT:-8080}
    AIRFLOW__API__SECRET_KEY: ${AIRFLOW_API_SECRET:?run deploy/compose/make_env.py}
    AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION: "false"
    AIRFLOW__CORE__EXECUTION_API_SERVER_URL: http://api-server:8080/execution/
    AIRFLOW__CORE__EXECUTOR: LocalExecutor
    AIRFLOW__CORE__FERNET_KEY: ${AIRFLOW_FERNET_KEY:?run deploy/compose/make_env.py}
    AIRFLOW__CORE__LOAD_EXAMPLES: "false"
    AIRFLOW__CORE__PARALLELISM: "4"
    AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE: /opt/airflow/passwords.json
    AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_USERS: admin:admin # user:role
    AIRFLOW__DATABASE__SQL_ALCHEMY_CONN:
      postgresql+psycopg://airflow:${POSTGRES_PASSWORD:?run deploy/compose/make_env.py}@postgres:5432/airflow
    # A laptop that starts four tasks at once can miss the default of five seconds.
    AIRFLOW__WORKERS__EXECUTION_API_TIMEOUT: "30"
    AIRFLOW_CONN_DEALS_DB: '{"conn_type": "sqlite", "host": "/opt/airflow/include/data/deals.sqlite"}'
    AIRFLOW_CONN_S3: >-
      {"conn_type": "aws", "login": "${S3_ACCESS_KEY:?run deploy/compose/make_env.py}",
      "password": "${S3_SECRET_KEY:?run deploy/compose/make_env.py}",
      "extra": {"endpoint_url": "http://s3:8333", "region_name": "us-east-1"}}
    AWS_EC2_METADATA_DISABLED: "true"
    DO_NOT_TRACK: "1"
    FRESHGRAPH_PROJECT: /opt/airflow/include
  volumes:
    - logs:/opt/airflow/logs
    - sources:/opt/airflow/include/data:ro
  depends_on:
    migrate: {condition: service_completed_successfully}

services:
  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: airflow
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run deploy/compose/make_env.py}
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      <<: *healthcheck
      # Over TCP, since the server that sets up a new database answers on the socket and then stops.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=airflow]

  s3:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    # The master, volume server and filer ask for no login, so they stay on the container's own loopback.
    command: >-
      server -dir=/data -ip=127.0.0.1 -master.telemetry=false
      -master.volumePreallocate=false -master.volumeSizeLimitMB=1024 -volume.max=32
      -s3 -s3.ip.bind=0.0.0.0 -s3.port.iceberg=0
    environment:
      AWS_ACCESS_KEY_ID: ${S3_ACCESS_KEY:?run deploy/compose/make_env.py}
      AWS_SECRET_ACCESS_KEY: ${S3_SECRET_KEY:?run deploy/compose/make_env.py}
    ports: ["127.0.0.1:${S3_PORT:-8333}:8333"]
    volumes: [s3:/data]
    healthcheck:
      <<: *healthcheck
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8333/healthz"]

  oxigraph:
    <<: *image
    command: oxigraph serve --location /opt/airflow/store --bind 0.0.0.0:7878
    ports: ["127.0.0.1:${SPARQL_PORT:-7878}:7878"]
    volumes: [store:/opt/airflow/store]
    healthcheck:
      <<: *healthcheck
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:7878/query?query=ASK%7B%7D')"]

  sources:
    <<: *image
    command: python publish.py
    environment:
      AWS_ACCESS_KEY_ID: ${S3_ACCESS_KEY:?run deploy/compose/make_env.py}
      AWS_SECRET_ACCESS_KEY: ${S3_SECRET_KEY:?run deploy/compose/make_env.py}
      AWS_DEFAULT_REGION: us-east-1
      AWS_EC2_METADATA_DISABLED: "true"
      AWS_ENDPOINT_URL: http://s3:8333
    volumes: [sources:/opt/airflow/include/data]
    depends_on:
      s3: {condition: service_healthy}
    healthcheck:
      <<: *healthcheck
      test: [CMD, test, -e, /opt/airflow/include/data/published]

  migrate:
    <<: *airflow
    command: airflow db migrate
    restart: "no"
    depends_on:
      postgres: {condition: service_healthy}

  api-server:
    <<: *airflow
    command:
      - sh
      - -ec
      - |
        (umask 077; printf '{"admin": "%s"}' "$$ADMIN_PASSWORD" > /opt/airflow/passwords.json)
        exec airflow api-server --host 0.0.0.0 --port 8080
    environment:
      <<: *environment
      ADMIN_PASSWORD: ${AIRFLOW_ADMIN_PASSWORD:?run deploy/compose/make_env.py}
    ports: ["127.0.0.1:${AIRFLOW_PORT:-8080}:8080"]
    healthcheck:
      <<: *healthcheck
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8080/api/v2/monitor/health')"]

  dag-processor:
    <<: *airflow
    command: airflow dag-processor

  # Tasks run here. The API server reads their logs from the volume.
  scheduler:
    <<: *airflow
    command: airflow scheduler --skip-serve-logs
    depends_on:
      # A task that starts before the API server answers fails for good.
      api-server: {condition: service_healthy}
      oxigraph: {condition: service_healthy}
      sources: {condition: service_healthy}

  triggerer:
    <<: *airflow
    command: airflow triggerer --skip-serve-logs

volumes:
  logs:
  postgres:
  s3:
  sources:
  store:
