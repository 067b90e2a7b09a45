# Two images, each for ARM64 and x86-64: `server` (the default) and `agentcore`.
FROM python:3.11-slim-trixie AS build
ENV UV_PROJECT_ENVIRONMENT=/opt/venv \
    UV_COMPILE_BYTECODE=1 \
    UV_PYTHON_DOWNLOADS=never \
    UV_NO_CACHE=1 \
    HF_HUB_CACHE=/opt/models
ARG EXTRAS="--extra server --extra postgres --extra dynamodb --extra bedrock"
WORKDIR /src
RUN pip install --no-cache-dir uv==0.13.15
COPY pyproject.toml uv.lock ./
RUN uv sync --frozen --no-dev --no-install-project $EXTRAS
COPY . .
RUN uv sync --frozen --no-dev --no-editable $EXTRAS
RUN /opt/venv/bin/python -c "from learner_memory._recall import embedders, local_model; local_model.shared_model(embedders.LOCAL_MODEL)" \
    && chmod -R a+rX /opt/models

FROM python:3.11-slim-trixie AS base
RUN useradd --uid 10001 --user-group --create-home app && install -d -o app -g app -m 700 /data
COPY --from=build /opt/venv /opt/venv
COPY --from=build /opt/models /opt/models
ENV PATH=/opt/venv/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    HF_HUB_CACHE=/opt/models \
    HF_HUB_OFFLINE=1 \
    MEMORY_HOME=/data
USER 10001:10001
WORKDIR /data

FROM base AS agentcore
EXPOSE 8080
HEALTHCHECK --start-period=30s CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8080/ping', timeout=5)"]
CMD ["python", "-m", "graph.agentcore", "--host", "0.0.0.0", "--port", "8080"]

FROM base AS server
VOLUME /data
EXPOSE 8002
HEALTHCHECK --start-period=30s CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8002/health', timeout=5)"]
CMD ["learner-memory", "serve", "--host", "0.0.0.0", "--port", "8002"]
