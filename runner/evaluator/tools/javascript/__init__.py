"""JavaScript and TypeScript tools, read through a probe that Node loads into every process."""
