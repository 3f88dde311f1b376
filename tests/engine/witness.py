from ennui.policies.random import Random


class Witness(Random):
    """Keeps the events that it observes; and the requests put to it, each with how many events came before."""

    def __init__(self):
        self.events, self.asked = [], []

    def choose(self, requests, rng):
        self.asked.append((requests, len(self.events)))
        return super().choose(requests, rng)

    def observe(self, events):
        self.events.extend(events)
        return []
