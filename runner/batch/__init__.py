"""Many runs at once: trials, their statistics, and data sets. A trial is an ordinary run."""
