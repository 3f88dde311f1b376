"""`python -m loadtest.edge`"""

from loadtest.edge.comparison import edge
from loadtest.harness.command import run

if __name__ == "__main__":
    run(edge)
