"""Other people's Redis: its address, its version, its settings and what it already holds."""

import socket
from urllib.parse import quote

import pytest
import trustme

from ennui.errors import InvalidError, UnavailableError
from ennui.programs import program
from ennui.store import keys, meta
from loadtest.faults.trial import Trial
from loadtest.harness.processes import RedisServer, free_port, wait_until
from tests.calls import history, put_items, recommend, send, totals
from tests.commands import run_ennui
from tests.store.links import on_link
from tests.store.threaded import Threaded

PASSWORD = "p@ss/w:rd#%"


def reach(url):
    return on_link(url, meta.read_secrets)


@pytest.fixture(scope="module")
def tls(tmp_path_factory):
    """The port and the authority's file. The certificate is for 127.0.0.1 alone."""
    folder, authority, port = tmp_path_factory.mktemp("tls"), trustme.CA(), free_port()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
    files = dict.fromkeys(("tls_cert_file", "tls_key_file"), str(folder / "server.pem"))
    with RedisServer(folder, tls_port=str(port), tls_auth_clients="no", requirepass="other", **files) as server:
        server.client.execute_command("ACL", "SETUSER", "ennui", "on", f">{PASSWORD}", *ACL_RULES)
        yield port, folder / "ca.pem"


ACL_RULES = ("~ennui:*", "+@all", "-@dangerous", "+info")  # as in docs/operating.md


def test_a_user_with_few_rights_is_served_over_tls(tls, tmp_path):
    url = f"rediss://ennui:{quote(PASSWORD, safe='')}@127.0.0.1:{tls[0]}/3?ssl_ca_certs={tls[1]}"
    with Threaded(url, tmp_path) as service:
        put_items(service, "only")
        assert send(service, recommend(service, viewer="someone")[0]) == "recorded"
        assert history(service, "only")["feedback"] == 1


@pytest.mark.parametrize(
    ("address", "cause"),
    [
        (":other@127.0.0.1:{0}", "certificate verify failed"),
        (":other@localhost:{0}?ssl_ca_certs={1}", "Hostname mismatch"),
        (":mistaken@127.0.0.1:{0}?ssl_ca_certs={1}", "invalid username-password"),
    ],
)
def test_a_doubtful_certificate_or_a_wrong_password_is_named(tls, address, cause):
    with pytest.raises(UnavailableError, match=cause) as raised:
        reach("rediss://" + address.format(*tls))
    assert "mistaken" not in str(raised.value)


@pytest.mark.parametrize(
    "url",
    [
        "127.0.0.1:{0}",
        "redis://:secret/x@127.0.0.1:{0}",
        "redis://:secret@127.0.0.1:{0}?unheard_of=1",
        "redis+sentinel://:secret@127.0.0.1:{0}",
        "redis+sentinel://:secret@127.0.0.1:{0}/name?unheard_of=1",
    ],
)
def test_a_malformed_address_is_refused_without_quoting_it(url, shared_redis):
    with pytest.raises(InvalidError, match="ENNUI_REDIS_URL must look like") as raised:
        reach(url.format(shared_redis.port))
    assert "secret" not in str(raised.value)


def test_redis_7_0_counts_every_click_once_across_a_snapshot_and_a_kill(tmp_path):
    trial, executable = Trial(timed=False), program("redis-server 7.0.*", "redis-server")
    with RedisServer(tmp_path, executable, appendfsync="always") as redis, Threaded(redis.url, tmp_path) as service:
        assert redis.client.info()["redis_version"].startswith("7.0.")
        with trial.under_load(service):
            service.run(service.worker.cache.slots[trial.shelf.slot].save_snapshot(at_once=True))
            redis.kill()
            redis.start()
            trial.settle()
    assert trial.failures == []


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ({"maxmemory": "1gb", "maxmemory_policy": "volatile-lru"}, ["Set maxmemory-policy to noeviction."]),
        ({"appendonly": "no"}, ["Set appendonly to yes."]),
        ({"maxmemory": "1gb"}, []),
    ],
)
def test_a_redis_that_could_lose_keys_is_reported_at_start(tmp_path, caplog, options, advice):
    with RedisServer(tmp_path, **options) as redis, Threaded(redis.url, tmp_path):
        assert [message.rpartition(". ")[2] for message in caplog.messages] == advice


def test_a_newer_format_is_refused_by_name_and_never_written_to(redis_server, tmp_path, capfd):
    newer = keys.FORMAT_VERSION + 1
    with Threaded(redis_server.url, tmp_path) as service:
        put_items(service, "only")
        (item,) = recommend(service)
        redis_server.client.hset(keys.META, "format", newer)
        wait_until(lambda: service.http.get("/readyz").status_code == 503)
        assert f"format version {newer}" in service.http.get("/readyz").json()["detail"]
        assert service.http.post("/recommend").json()["degraded"]
        assert service.http.post("/feedback", json={"impression": item["impression"]}).status_code == 503
        refused = run_ennui({"ENNUI_REDIS_URL": redis_server.url}, capfd, "key")
        assert refused.status == 1
        assert f"format version {newer}" in refused.err
        redis_server.client.hset(keys.META, "format", keys.FORMAT_VERSION)
        assert (totals(service)["impressions"], totals(service)["feedback"]) == (1, 0)


def test_only_an_admin_is_told_where_redis_is(tmp_path, service):
    put_items(service, "only")
    token = recommend(service)[0]["impression"]
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        port = str(deaf.getsockname()[1])
        with Threaded(f"redis://127.0.0.1:{port}", tmp_path) as cut_off:
            assert port in cut_off.http.get("/slots").text
            for path in (f"/click/{token}", f"/view/{token}", "/readyz"):
                refusal = cut_off.http.get(path, headers={"Authorization": ""})
                assert (refusal.status_code, port in refusal.text) == (503, False)
