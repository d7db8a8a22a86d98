"""Sandboxes made of Linux namespaces, for machines with no container engine."""
