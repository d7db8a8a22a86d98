"""Acceptance that takes a model call of its own: tests derived from the task, and the rubric."""
