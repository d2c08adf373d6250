# From the repository's root:
#   docker build -f infra/Dockerfile -t sizzle:cpu .
#   docker build -f infra/Dockerfile -t sizzle:cuda --build-arg TORCH_BACKEND=cu130 .
# torch's CUDA wheels carry their own libraries, so one base serves both, and their Ray nodes share one Python.
FROM python:3.11-slim-bookworm

# tini passes signals on and reaps Ray's processes. KubeRay's health probes call wget. The rest draw captions.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install -y --no-install-recommends tini wget fonts-noto-cjk fonts-noto-core libfribidi0 \
    && rm -rf /var/lib/apt/lists/* \
    && pip install --no-cache-dir uv==0.14.0

# No virtual environment: KubeRay starts Ray in a login shell, which resets PATH.
ENV UV_SYSTEM_PYTHON=1 UV_NO_CACHE=1 UV_COMPILE_BYTECODE=1
WORKDIR /opt/sizzle
ARG TORCH_BACKEND=cpu
COPY pyproject.toml constraints.txt ./
RUN uv pip install --torch-backend "$TORCH_BACKEND" -r pyproject.toml --extra dagster -c constraints.txt
COPY . .
# A Ray head that finds ray_bootstrap_config.yaml does not probe cloud metadata addresses.
RUN uv pip install --no-deps . \
    && useradd --create-home --uid 1000 sizzle \
    && echo '{}' >/home/sizzle/ray_bootstrap_config.yaml \
    && install -d -o sizzle -g sizzle /cache /state

# `ray start` and `mlflow server` do not import Sizzle, which would otherwise switch these off.
ENV RAY_USAGE_STATS_ENABLED=0 MLFLOW_DISABLE_TELEMETRY=true MLFLOW_MODEL_CATALOG_URI="" \
    XDG_CACHE_HOME=/cache NVIDIA_DRIVER_CAPABILITIES=compute,utility,video
USER 1000:1000
WORKDIR /home/sizzle
ENTRYPOINT ["tini", "--"]
CMD ["sizzle", "--help"]
