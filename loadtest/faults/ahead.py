"""The `ennui` command, with a wall clock that is a minute ahead."""

import time

import time_machine

from ennui.cli import main

SKEW_SECONDS = 60

if __name__ == "__main__":
    with time_machine.travel(time.time() + SKEW_SECONDS):
        time.time()  # the clock starts ticking when it is first read
        main()
