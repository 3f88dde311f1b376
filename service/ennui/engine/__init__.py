"""Turns requests and feedback into choices, events and viewers' memories, for the service and the simulator. No I/O."""
