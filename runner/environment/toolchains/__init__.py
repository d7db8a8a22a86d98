"""One module for each language. `runner.environment.table` lists them."""
