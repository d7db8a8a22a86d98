"""PHP tools."""
