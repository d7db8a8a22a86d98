ARG BASE=debian:bookworm-slim
FROM ${BASE}

RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates git make python3 gcc g++ libc6-dev \
    && rm -rf /var/lib/apt/lists/*
