# SeaweedFS (for S3), MLflow, Ray and Dagster on one machine. docs/scheduling.md says how to start it.
name: sizzle

x-sizzle: &sizzle
  image: sizzle:cpu
  pull_policy: never # It is built here. A registry's image of that name would be a stranger's.
  restart: unless-stopped

x-s3-key: &s3-key
  AWS_ACCESS_KEY_ID: sizzle
  AWS_SECRET_ACCESS_KEY: ${S3_PASSWORD:?set it in infra/.env}

x-ray-node: &ray-node
  <<: *sizzle
  shm_size: 2gb # Ray's object store.
  environment:
    <<: *s3-key
    AWS_ENDPOINT_URL: http://s3:9000
    AWS_DEFAULT_REGION: us-east-1
    AWS_EC2_METADATA_DISABLED: "true"
    MLFLOW_TRACKING_URI: http://mlflow:5000
    RAY_AUTH_MODE: token
    RAY_AUTH_TOKEN: ${RAY_AUTH_TOKEN:?set it in infra/.env}
    RAY_ADDRESS: dagster:6379

services:
  # Only its S3 interface asks for a key, so the others stay on the container's loopback.
  s3:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    command: >-
      server -s3 -ip=127.0.0.1 -s3.ip.bind=0.0.0.0 -s3.port=9000 -s3.port.iceberg=0
      -master.peers=none -master.telemetry=false -volume.preStopSeconds=0
    environment:
      <<: *s3-key
      WEED_MASTER_VOLUME_GROWTH_COPY_1: "1" # A bucket grows by 1 GB at a time, not by 7.
    ports: ["127.0.0.1:9000:9000"]
    volumes: ["s3:/data"]
    healthcheck:
      test: [CMD, curl, -fsS, "http://127.0.0.1:9000/healthz"]
      start_period: 1m
      start_interval: 2s

  buckets:
    <<: *ray-node
    restart: on-failure:5
    command:
      - python
      - -c
      - |
        import boto3
        s3 = boto3.client("s3")
        for name in {"footage", "lake"} - {bucket["Name"] for bucket in s3.list_buckets()["Buckets"]}:
            s3.create_bucket(Bucket=name)
    depends_on:
      s3: {condition: service_healthy}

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
      buckets: {condition: service_completed_successfully}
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
  mlflow:
  s3:
