"""The benchmark of `auto`'s regret: `python -m loadtest.edge`."""
