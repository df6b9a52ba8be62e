# BASE can be any Debian-based image with Python 3.15 and pip.
ARG BASE=python:3.15-slim

FROM ${BASE} AS build
COPY action/requirements.txt /pins/
RUN python3 -m pip install --no-cache-dir --no-deps --require-hashes --only-binary=:all: \
        --target /opt/jitrisk -r /pins/requirements.txt \
    && find /opt/jitrisk/numpy -type d -name tests -prune -exec rm -r {} +
COPY src/jitrisk /opt/jitrisk/jitrisk
RUN python3 -m compileall -q /opt/jitrisk/jitrisk

FROM ${BASE}
RUN apt-get update \
    && apt-get install -y --no-install-recommends git ca-certificates \
    && apt-get clean \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build /opt/jitrisk /opt/jitrisk
COPY action/container.sh /usr/local/bin/jitrisk
# Keep the cache out of the mounted .git, whose owner could not delete files created by the container's user.
ENV JITRISK_CACHE_DIR=/tmp/jitrisk
WORKDIR /repo
ENTRYPOINT ["jitrisk"]
