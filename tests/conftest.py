import json
from contextlib import ExitStack

import pytest
from hypothesis import settings

from ennui.client import Client
from ennui.store import keys
from loadtest.harness.processes import RedisServer, Service

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# A busy test machine must not look like a Redis outage.
PATIENT = {"ENNUI_REDIS_PATIENCE_SECONDS": "10"}


@pytest.fixture
def redis_server(tmp_path):
    with RedisServer(tmp_path / "redis") as server:
        yield server


@pytest.fixture
def start_service(tmp_path_factory):
    """Starts a service of the test's own: on the embedded store, unless given ENNUI_REDIS_URL."""
    with ExitStack() as stack:

        def start(workers=1, **env):
            return stack.enter_context(Service(tmp_path_factory.mktemp("service"), workers, **(PATIENT | env)))

        yield start


@pytest.fixture(scope="session")
def shared_redis(tmp_path_factory):
    with RedisServer(tmp_path_factory.mktemp("redis")) as server:
        yield server


@pytest.fixture(scope="session")
def shared_instances(shared_redis, tmp_path_factory):
    """Two instances on one Redis, so that a test can choose which worker takes each call."""
    env = PATIENT | {"ENNUI_REDIS_URL": shared_redis.url, "ENNUI_ADMIN_KEY": "the-tests-admin-key"}
    with (
        Service(tmp_path_factory.mktemp("first"), **env) as first,
        Service(tmp_path_factory.mktemp("second"), **env) as second,
    ):
        yield first, second


@pytest.fixture
def instances(shared_redis, shared_instances):
    shared_redis.client.flushall()
    logged = [instance.log.stat().st_size for instance in shared_instances]
    for instance in shared_instances:
        instance.http.get("/slots/default/overview").raise_for_status()  # makes it notice
    yield shared_instances
    for instance, size in zip(shared_instances, logged, strict=True):
        assert b"Traceback" not in instance.log.read_bytes()[size:], instance.log.read_bytes()[size:].decode()
    assert not leaked_keys(shared_redis.client)


def leaked_keys(redis):
    """Those that would stay for ever, and belong to no catalogue, viewers or present slot."""
    slots = [keys.SlotKeys(json.loads(record)["number"]) for record in redis.hvals(keys.SLOTS)]
    owned = {key for slot in slots for key in (slot.state, slot.log, slot.snapshot, slot.context_names)}
    others = {key.decode() for key in redis.keys("*") if not key.startswith((b"ennui:{catalogue}", b"ennui:{viewers:"))}
    return [key for key in others - owned if redis.ttl(key) == -1]


@pytest.fixture
def service(instances):
    """A running service with an empty store."""
    return instances[0]


@pytest.fixture
def admin(service):
    with Client(service.url, service.key) as client:
        yield client
