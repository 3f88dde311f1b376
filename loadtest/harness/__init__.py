"""What the commands and the tests share: real servers to run against, and a catalogue to fill them with."""
