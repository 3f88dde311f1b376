"""The comparison with other bandit libraries: `python -m loadtest.peers`."""
