import asyncio
import signal
from contextlib import suppress

import pytest

from ennui.errors import UnavailableError
from ennui.store import keys
from ennui.store.link import Link
from loadtest.faults.trial import Trial
from loadtest.harness.topologies import PRIMARY_NAME, command, running_cluster, running_sentinel, wait_for_copy
from tests.calls import ok, put_items, shown
from tests.store.threaded import Threaded


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with running_cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        yield cluster


def hang_once_copied(primary, replica):
    """Writes stop first, since an asynchronous replica may lack the last of them."""
    primary.client.config_set("min-replicas-to-write", 9)
    wait_for_copy(primary, replica)
    primary.signal(signal.SIGSTOP)


def state_key(service, slot):
    return service.worker.cache.slots[slot].log.keys.state


def test_slots_and_viewers_spread_over_a_cluster_and_every_route_works(cluster, tmp_path):
    with Threaded(cluster.url, tmp_path) as service:
        put_items(service, "only")
        for number in range(12):
            ok(service.http.put(f"/slots/s{number}", json={"frequency_cap": 1}))
            ask = {"slot": f"s{number}", "viewer": f"v{number}"}
            assert (shown(service, **ask), shown(service, **ask)) == (["only"], [])
        assert all(node.client.keys("ennui:{slot:*:log") for node in cluster.primaries)
        ok(service.http.post("/viewers/erase", json={"viewer": "v0"}))
        assert shown(service, slot="s0", viewer="v0") == ["only"]
        assert len(ok(service.http.get("/slots/s0/events"))["events"]) == 2
        assert ok(service.http.get("/items"))["total"] == 1
        assert ok(service.http.post("/keys/rotate", json={"revoke_older": True})) == {"key_id": 2}
        ok(service.http.delete("/slots/s0"))
        ok(service.http.delete("/items/only"))


def test_hash_slots_migrate_under_load_with_every_click_counted_once(cluster, tmp_path):
    trial = Trial(timed=False)
    with Threaded(cluster.url, tmp_path, timeout_seconds=0.5) as service, trial.under_load(service):
        for key in (state_key(service, trial.shelf.slot), keys.META):
            assert cluster.migrate(key, seconds_a_key=0.05).client.exists(key)
            trial.settle()
    assert trial.failures == []


def test_a_clusters_replica_takes_over_from_a_primary_that_hangs(cluster, tmp_path):
    trial = Trial(timed=False)
    with Threaded(cluster.url, tmp_path, timeout_seconds=0.18) as service, trial.under_load(service):
        primary = cluster.owner(state_key(service, trial.shelf.slot))
        replica = cluster.add_replica(primary)
        hang_once_copied(primary, replica)
        command(replica, "CLUSTER", "FAILOVER", "TAKEOVER")
        trial.settle()
    assert trial.failures == []


def test_a_sentinel_replaces_a_primary_that_hangs_with_every_click_counted_once(tmp_path):
    trial = Trial(timed=False)
    with running_sentinel(tmp_path) as watched, Threaded(watched.url, tmp_path, timeout_seconds=0.18) as service:
        with trial.under_load(service):
            trial.outage(lambda: hang_once_copied(watched.primary, watched.replica), lambda: None)
        assert watched.named_port() == watched.replica.port
    assert trial.failures == []


def test_a_busy_connection_leaves_a_replaced_primary_that_would_still_take_writes(tmp_path):
    async def port_in_use(link):
        with suppress(UnavailableError):  # a Sentinel can be slow to answer during a failover
            async with link.client() as redis:
                return (await redis.info("server"))["tcp_port"]

    async def follow(link):
        assert await port_in_use(link) == watched.primary.port
        command(watched.sentinel, "SENTINEL", "FAILOVER", PRIMARY_NAME)
        try:
            async with asyncio.timeout(30):
                while await port_in_use(link) != watched.replica.port:
                    pass
        finally:
            await link.close()

    with running_sentinel(tmp_path) as watched:
        # Otherwise the Sentinel demotes it after some seconds, and that alone would move the connection.
        command(watched.primary, "ACL", "SETUSER", "default", "-slaveof", "-replicaof", "-client|kill")
        asyncio.run(follow(Link(watched.url)))
        assert watched.primary.client.role()[0] == b"master"
