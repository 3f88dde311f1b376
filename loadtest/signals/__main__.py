"""`python -m loadtest.signals`."""

from loadtest.harness.command import run
from loadtest.signals.comparison import signals

if __name__ == "__main__":
    run(signals)
