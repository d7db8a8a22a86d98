"""The tools of Python projects."""
