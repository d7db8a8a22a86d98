# The last step of every system: what an image needs to be a sandbox.
ARG BASE
FROM $BASE
USER 0:0
ARG SANDBOX_USER
ARG IMAGE_USER
COPY fit.sh profile.py /.sandbox/
RUN ["/bin/sh", "/.sandbox/fit.sh"]
