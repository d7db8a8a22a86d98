"""Code that runs in the sandbox, on the repo's own Python. Each module stands alone, and keeps to the
standard library and the syntax of Python 3.6."""
