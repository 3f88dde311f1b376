from ennui.evidence.events import REWARD
from loadtest.peers.comparison import shortened, speeds
from loadtest.peers.policies import Peer
from tests.policies.driver import Driver


class Listener(Peer):
    wait = 30

    def __init__(self):
        super().__init__()
        self.outcomes = []

    def pick(self, items, count):
        return items[:count]

    def learn(self, outcomes):
        self.outcomes += outcomes


def test_a_peer_learns_each_impression_once_its_wait_is_over():
    slot = Driver(Listener(), 2)
    served = slot.serve(width=2)
    slot.now += 29
    slot.report(served[1:], REWARD, 1)
    slot.peek()
    assert slot.policy.outcomes == []
    slot.now += 1
    slot.peek()
    slot.report(served[:1], REWARD, 1)
    slot.peek()
    assert slot.policy.outcomes == [(0, False), (1, True)]


def test_only_large_catalogues_are_cut():
    assert [shortened(name, 100, 400).items.count for name in ("headlines", "short-lived", "banners")] == [400, 400, 50]


def test_our_speed_is_counted_alone_and_in_batches():
    rows = list(speeds("thompson", 0.01))
    assert [(row["items"], row["batch"]) for row in rows] == [(50, 1), (50, 25), (5000, 1), (5000, 25)]
