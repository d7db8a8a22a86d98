"""Python: one virtual environment, filled by uv from whatever lists the repo keeps."""
