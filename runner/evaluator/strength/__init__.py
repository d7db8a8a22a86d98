"""How much a green is worth: the changed lines that no test runs, and the mutants that no test notices."""
