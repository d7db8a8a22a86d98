ARG BASE=node:22-bookworm-slim
FROM ${BASE}

# Only what the base lacks. Set-up fetches npm where Node came without it.
RUN missing=$(for name in python3 git make; do command -v $name >/dev/null || echo $name; done; \
        command -v node >/dev/null || echo nodejs) \
    && if [ -n "$missing" ]; then \
        apt-get update && apt-get install -y --no-install-recommends ca-certificates $missing; fi \
    && if ! command -v npm && ! command -v corepack; then apt-get install -y --no-install-recommends npm; fi \
    && rm -rf /var/lib/apt/lists/*
