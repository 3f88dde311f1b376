"""`python -m loadtest.peers`"""

from loadtest.harness.command import run
from loadtest.peers.comparison import compare

if __name__ == "__main__":
    run(compare)
