# Ray's head and a worker, MLflow on PostgreSQL, and S3, on one machine. See docs/guides/deploy-a-cluster.md.
name: chordae

x-s3-keys: &s3-keys
  AWS_ACCESS_KEY_ID: ${AWS_ACCESS_KEY_ID:?choose one}
  AWS_SECRET_ACCESS_KEY: ${AWS_SECRET_ACCESS_KEY:?choose one}

x-s3-client: &s3-client
  <<: *s3-keys
  AWS_DEFAULT_REGION: us-east-1
  AWS_EC2_METADATA_DISABLED: "true"
  AWS_ENDPOINT_URL: http://s3:8333

x-image: &image
  image: chordae:0.2.0
  build: {context: .., dockerfile: infra/Dockerfile}
  init: true

x-ray-node: &ray-node
  <<: *image
  restart: unless-stopped
  shm_size: 4gb  # Ray's object store
  environment:
    <<: *s3-client
    CHORDAE_DEVICE: ${CHORDAE_DEVICE:-auto}
    CHORDAE_STORAGE: s3://chordae/shared
    MLFLOW_TRACKING_URI: http://mlflow:5000
    RAY_AUTH_TOKEN: ${RAY_AUTH_TOKEN:?choose one}

services:
  s3:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    # Only the S3 gateway asks for keys, so the servers behind it stay on the container's own loopback.
    command: >-
      server -dir=/data -ip=127.0.0.1 -ip.bind=127.0.0.1 -volume.max=0 -master.volumeSizeLimitMB=1024
      -s3 -s3.ip.bind=0.0.0.0 -s3.port.iceberg=0
    environment: *s3-keys
    ports: ["127.0.0.1:8333:8333"]
    volumes: ["s3:/data"]

  bucket:
    <<: *image
    restart: on-failure:10
    depends_on: [s3]
    environment: *s3-client
    command:
      - python
      - -c
      - |
        import boto3
        s3 = boto3.client("s3")
        if "chordae" not in [bucket["Name"] for bucket in s3.list_buckets()["Buckets"]]:
            s3.create_bucket(Bucket="chordae")

  postgres:
    image: postgres:18
    restart: unless-stopped
    environment:
      POSTGRES_USER: mlflow
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose one}
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=mlflow]
      interval: 2s
      retries: 60
    volumes: ["postgres:/var/lib/postgresql"]

  mlflow:
    <<: *image
    restart: unless-stopped
    depends_on:
      bucket: {condition: service_completed_successfully}
      postgres: {condition: service_healthy}
    environment:
      <<: *s3-client
      MLFLOW_ENABLE_AI_GATEWAY: "false"
      MLFLOW_SERVER_ENABLE_JOB_EXECUTION: "false"
      PGPASSWORD: ${POSTGRES_PASSWORD:?choose one}
    command: >-
      mlflow server --host=0.0.0.0 --workers=2 --allowed-hosts=mlflow:5000,127.0.0.1:5000,localhost:5000
      --backend-store-uri=postgresql+psycopg://mlflow@postgres/mlflow
      --artifacts-destination=s3://chordae/mlflow
    healthcheck:
      test: [CMD, wget, --quiet, --spider, "http://127.0.0.1:5000/health"]
      interval: 5s
      retries: 60
    ports: ["127.0.0.1:5000:5000"]

  head:
    <<: *ray-node
    depends_on:
      mlflow: {condition: service_healthy}
    # It offers Ray nothing: it runs the job's driver, and both containers see the same cores and GPUs.
    command: ray start --head --block --num-cpus=0 --num-gpus=0 --dashboard-host=0.0.0.0
    ports: ["127.0.0.1:8265:8265"]
    volumes: ["head:/cache"]

  worker:
    <<: *ray-node
    depends_on: [head]
    command: ray start --block --address=head:6379
    volumes: ["worker:/cache"]

volumes:
  head:
  postgres:
  s3:
  worker:
