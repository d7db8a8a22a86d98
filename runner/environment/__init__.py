"""What a repo needs in order to be checked: its toolchains, their set-up, and the cache of both."""
