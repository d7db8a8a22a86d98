"""Telling the product from the harness that checks it, so that the base can judge the candidate."""
