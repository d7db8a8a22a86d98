ARG BASE=rust:1-slim
FROM ${BASE}

# rustup's proxies would try to fetch whichever toolchain a repo names, so the real programs replace them.
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates git make pkg-config python3 \
        $(command -v cargo >/dev/null || echo cargo rust-clippy) \
    && rm -rf /var/lib/apt/lists/* \
    && if command -v rustup; then \
        rustup component add clippy && ln -sf "$(rustc --print sysroot)"/bin/* /usr/local/cargo/bin/; fi
