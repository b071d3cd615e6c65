# Added to compose.yaml where the machine has NVIDIA's GPUs and Container Toolkit. Without them, Docker would
# refuse to start these services. See docs/guides/deploy-a-cluster.md.
x-gpus: &gpus
  deploy:
    resources:
      reservations:
        devices:
          - {driver: nvidia, count: all, capabilities: [gpu]}

services:
  head: *gpus  # for what the job's driver scores itself
  worker: *gpus
