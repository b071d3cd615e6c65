# One image for Ray's nodes, the MLflow server and a scheduled client. From the repository's root:
#   docker build --file infra/Dockerfile --tag chordae:0.2.0 .
# The lock file's torch brings its own CUDA libraries, so a GPU node needs only its driver.
# Ray refuses a node whose Python differs from the head's, so build one image for all.
ARG PYTHON=3.11
FROM python:${PYTHON}-slim-bookworm

# Triton compiles its launchers with gcc, and KubeRay's probes call wget.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends gcc git libc6-dev openssh-client wget \
    && rm -rf /var/lib/apt/lists/*
RUN pip install --no-cache-dir uv==0.14.0

# Into /usr/local, since KubeRay may start Ray from a login shell, which resets PATH.
ENV UV_PROJECT_ENVIRONMENT=/usr/local UV_NO_CACHE=1
WORKDIR /src
COPY pyproject.toml uv.lock ./
COPY examples/motion-map/pyproject.toml examples/motion-map/
RUN uv sync --locked --inexact --no-dev --extra server --no-install-project
COPY README.md LICENSE ./
COPY platform platform
COPY feature_store feature_store
COPY pipelines pipelines
RUN uv sync --locked --inexact --no-dev --extra server --no-editable

# Ray asks cloud metadata addresses where it runs, usage statistics or not, unless it finds this file.
RUN useradd --create-home --uid 1000 chordae \
    && install --directory --owner chordae /cache \
    && echo '{}' > /home/chordae/ray_bootstrap_config.yaml
USER 1000
WORKDIR /home/chordae
ENV CHORDAE_CACHE=/cache/chordae \
    HF_HOME=/cache/huggingface \
    TORCH_HOME=/cache/torch \
    MLFLOW_DISABLE_TELEMETRY=true \
    MLFLOW_MODEL_CATALOG_URI="" \
    RAY_AUTH_MODE=token \
    RAY_USAGE_STATS_ENABLED=0
CMD ["chordae", "--help"]
