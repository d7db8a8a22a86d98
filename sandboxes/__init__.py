"""Throwaway sandboxes that run untrusted code. Knows nothing of git, tasks or models."""
