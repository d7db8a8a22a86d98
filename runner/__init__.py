"""Runs a coding agent in a throwaway sandbox and hands back a git branch with a verdict."""
