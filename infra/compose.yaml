# MinIO, MLflow, Ray and Dagster on one machine. docs/scheduling.md says how to start it.
name: sizzle

x-sizzle: &sizzle
  image: sizzle:cpu
  pull_policy: never # It is built here. A registry's image of that name would be a stranger's.
  restart: unless-stopped

x-ray-node: &ray-node
  <<: *sizzle
  shm_size: 2gb # Ray's object store.
  environment:
    AWS_ENDPOINT_URL: http://minio:9000
    AWS_DEFAULT_REGION: us-east-1
    AWS_ACCESS_KEY_ID: sizzle
    AWS_SECRET_ACCESS_KEY: &password ${MINIO_PASSWORD:?set it in infra/.env}
    AWS_EC2_METADATA_DISABLED: "true"
    MLFLOW_TRACKING_URI: http://mlflow:5000
    RAY_AUTH_MODE: token
    RAY_AUTH_TOKEN: ${RAY_AUTH_TOKEN:?set it in infra/.env}
    RAY_ADDRESS: dagster:6379

services:
  minio:
    image: ${MINIO_IMAGE:-minio/minio:RELEASE.2025-01-20T14-49-07Z}
    restart: unless-stopped
    # A folder in /data is a bucket.
    entrypoint: [sh, -c, "mkdir -p /data/footage /data/lake && exec minio server /data --address :9000 --console-address :9001"]
    environment:
      MINIO_ROOT_USER: sizzle
      MINIO_ROOT_PASSWORD: *password
      MINIO_UPDATE: "off"
      MINIO_CALLHOME_ENABLE: "off"
    ports: ["127.0.0.1:9000:9000", "127.0.0.1:9001:9001"]
    volumes: ["minio:/data"]
    healthcheck:
      test: [CMD, mc, ready, local]
      start_period: 1m
      start_interval: 2s

  mlflow:
    <<: *sizzle
    command: >-
      mlflow server --host 0.0.0.0 --port 5000 --workers 1
      --allowed-hosts mlflow:5000,localhost:5000,127.0.0.1:5000
      --backend-store-uri sqlite:////state/mlflow.db --artifacts-destination /state/artifacts
    environment:
      MLFLOW_SERVER_ENABLE_JOB_EXECUTION: "false"
    ports: ["127.0.0.1:5000:5000"]
    volumes: ["mlflow:/state"]
    healthcheck:
      test: [CMD, wget, -q, -O-, "http://127.0.0.1:5000/health"]
      start_period: 2m
      start_interval: 2s

  # Also Ray's head, since a run's driver must be on a node of the cluster.
  dagster:
    <<: *ray-node
    command:
      - sh
      - -c
      - >-
        ray start --head --port 6379 --num-cpus 0 --dashboard-host 0.0.0.0 &&
        exec python -m sizzle_pipelines.orchestration s3://footage --lake s3://lake --config /etc/sizzle.toml
        --home /state --host 0.0.0.0
    ports: ["127.0.0.1:3000:3000", "127.0.0.1:8265:8265"]
    volumes: ["dagster:/state", "cache:/cache", "./sizzle.toml:/etc/sizzle.toml:ro"]
    stop_grace_period: 90s
    depends_on:
      minio: {condition: service_healthy}
      mlflow: {condition: service_healthy}
    healthcheck:
      test: [CMD, wget, -q, -O-, "http://127.0.0.1:3000/server_info"]
      start_period: 2m
      start_interval: 2s

  # It takes every CPU of the machine. It ends when the head does, and is then restarted.
  ray-worker:
    <<: *ray-node
    command: ray start --address dagster:6379 --block
    volumes: ["cache:/cache"]
    depends_on:
      dagster: {condition: service_healthy}

volumes:
  cache:
  dagster:
  minio:
  mlflow:
