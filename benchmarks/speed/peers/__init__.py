"""One script for each peer. It runs in that peer's own environment, and uses the peer as its docs say."""
