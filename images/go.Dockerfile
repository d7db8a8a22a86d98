ARG BASE=golang:1
FROM ${BASE}

RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates git make python3 \
        $(command -v go >/dev/null || echo golang-go gcc libc6-dev) \
    && rm -rf /var/lib/apt/lists/*
