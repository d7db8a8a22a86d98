"""The verdict as a pure function of the contract and the observations."""
