"""Redis Cluster and Sentinel, made of real servers on free ports of this machine."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from redis.crc import REDIS_CLUSTER_HASH_SLOTS, key_slot

from loadtest.harness.processes import RedisServer, free_port, wait_until

PRIMARY_NAME = "ennui"
_HOST = "127.0.0.1"
_PRIMARIES = 3
_AGREE_SECONDS = 60


def command(server: RedisServer, *words: object) -> Any:
    return server.client.execute_command(*words)


def wait_for_copy(primary: RedisServer, replica: RedisServer) -> None:
    """Until the replica has all that the primary has now."""
    written = command(primary, "INFO", "replication")["master_repl_offset"]

    def has_all() -> bool:
        info = command(replica, "INFO", "replication")
        return bool(info.get("master_link_status") == "up" and info["slave_repl_offset"] >= written)

    wait_until(has_all, _AGREE_SECONDS, "the replica catching up")


class Cluster:
    """Three primaries, and a spare node that can become a replica."""

    def __init__(self, folder: Path) -> None:
        bus_ports = [free_port() for _ in range(_PRIMARIES + 1)]
        options = {"cluster_enabled": "yes", "repl_diskless_sync_delay": "0"}
        self.nodes = [RedisServer(folder / str(port), None, cluster_port=str(port), **options) for port in bus_ports]
        *self.primaries, self.spare = self.nodes
        self.url = self.primaries[0].url
        self._bus_ports = bus_ports

    def form(self) -> None:
        for place, node in enumerate(self.primaries):
            first, after = (REDIS_CLUSTER_HASH_SLOTS * edge // _PRIMARIES for edge in (place, place + 1))
            command(node, "CLUSTER", "ADDSLOTSRANGE", first, after - 1)
        for place, node in enumerate(self.nodes):
            command(node, "CLUSTER", "SET-CONFIG-EPOCH", place + 1)
        for place, node in enumerate(self.nodes):
            for other, bus_port in zip(self.nodes[:place], self._bus_ports, strict=False):
                command(node, "CLUSTER", "MEET", _HOST, other.port, bus_port)
        wait_until(lambda: all(map(self._is_ready, self.nodes)), _AGREE_SECONDS, "the cluster forming")

    def owner(self, key: str) -> RedisServer:
        slot, ranges = key_slot(key.encode()), command(self.spare, "CLUSTER", "SLOTS")
        (port,) = (primary[1] for first, last, primary, *_ in ranges if first <= slot <= last)
        return next(node for node in self.nodes if node.port == port)

    def migrate(self, key: str, seconds_a_key: float) -> RedisServer:
        """Move the hash slot that holds this key to the next primary, a key at a time. Returns that primary."""
        slot, source = key_slot(key.encode()), self.owner(key)
        target = self.primaries[(self.primaries.index(source) + 1) % _PRIMARIES]
        command(target, "CLUSTER", "SETSLOT", slot, "IMPORTING", _node_id(source))
        command(source, "CLUSTER", "SETSLOT", slot, "MIGRATING", _node_id(target))
        while names := command(source, "CLUSTER", "GETKEYSINSLOT", slot, 1):
            time.sleep(seconds_a_key)
            command(source, "MIGRATE", _HOST, target.port, names[0], 0, 10_000)
        time.sleep(seconds_a_key)
        for node in dict.fromkeys([target, source, *self.primaries]):
            command(node, "CLUSTER", "SETSLOT", slot, "NODE", _node_id(target))
        wait_until(lambda: self.owner(key) is target, _AGREE_SECONDS, "word of the migration spreading")
        return target

    def add_replica(self, primary: RedisServer) -> RedisServer:
        command(self.spare, "CLUSTER", "REPLICATE", _node_id(primary))
        wait_for_copy(primary, self.spare)
        return self.spare

    def _is_ready(self, node: RedisServer) -> bool:
        members = command(node, "CLUSTER", "NODES")
        knows_all = members.count(b"master") == len(self.nodes) and b"handshake" not in members
        return knows_all and b"cluster_state:ok" in command(node, "CLUSTER", "INFO")


def _node_id(node: RedisServer) -> Any:
    return command(node, "CLUSTER", "MYID")


@contextmanager
def running_cluster(folder: Path) -> Iterator[Cluster]:
    cluster = Cluster(folder)
    with ExitStack() as stack:
        for node in cluster.nodes:
            stack.enter_context(node)
        cluster.form()
        yield cluster


class Watched:
    """A primary and its replica, with passwords, and a Sentinel. The address lists a dead Sentinel first."""

    def __init__(self, folder: Path) -> None:
        options = {"requirepass": "for-data", "masterauth": "for-data", "repl_diskless_sync_delay": "0"}
        self.primary = RedisServer(folder / "primary", None, **options)
        self.replica = RedisServer(folder / "replica", None, replicaof=f"{_HOST} {self.primary.port}", **options)
        self.sentinel = RedisServer(folder / "sentinel", requirepass="for-sentinels")
        self.url = (
            f"redis+sentinel://:for-data@{_HOST}:{free_port()},{_HOST}:{self.sentinel.port}/{PRIMARY_NAME}"
            "?sentinel_password=for-sentinels"
        )
        settings = folder / "sentinel.conf"  # a Sentinel must have a file to keep its state in
        settings.write_text(
            f"bind {_HOST}\nport {self.sentinel.port}\nrequirepass for-sentinels\n"
            f"sentinel monitor {PRIMARY_NAME} {_HOST} {self.primary.port} 1\n"
            f"sentinel auth-pass {PRIMARY_NAME} for-data\n"
            f"sentinel down-after-milliseconds {PRIMARY_NAME} 1500\n"
        )
        self.sentinel.command[1:] = [str(settings), "--sentinel"]

    def named_port(self) -> int:
        return int(command(self.sentinel, "SENTINEL", "GET-MASTER-ADDR-BY-NAME", PRIMARY_NAME)[1])

    def can_fail_over(self) -> bool:
        replicas: Any = self.sentinel.client.sentinel_slaves(PRIMARY_NAME)
        return any(replica.get("master-link-status") == "ok" for replica in replicas)


@contextmanager
def running_sentinel(folder: Path) -> Iterator[Watched]:
    watched = Watched(folder)
    with watched.primary, watched.replica:
        wait_for_copy(watched.primary, watched.replica)
        with watched.sentinel:
            wait_until(watched.can_fail_over, _AGREE_SECONDS, "the Sentinel finding the replica")
            yield watched
