ARG BASE=python:3.12-slim-bookworm
FROM ${BASE}

# A compiler for extensions, and Debian's Python where the base has none of its own.
RUN python=$([ -x /usr/local/bin/python3 ] || echo python3 python3-venv python3-dev python-is-python3) \
    && apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates git gcc g++ libc6-dev make $python \
    && rm -rf /var/lib/apt/lists/*

# The official images ship no bytecode, and a sandbox cannot write any.
RUN python3 -c "import compileall, sysconfig; compileall.compile_dir(sysconfig.get_path('stdlib'), quiet=2, workers=0)"
