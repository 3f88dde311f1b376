import pytest

from ennui.client import Client
from ennui.demo.crowd import WORLD, Crowd
from ennui.demo.run import experiment_of
from ennui.errors import InvalidError
from tests.traffic import suited


class StopAfter:
    """Stands in for the stop signal, and never waits."""

    def __init__(self, calls):
        self.calls = calls

    def wait(self, _seconds):
        self.calls -= 1
        return self.calls == 0


def browse(service, calls, policy="auto", world=WORLD):
    with Client(service.url, service.key, timeout=60) as client:
        client.put_slot("default", experiment_of(policy))
        Crowd(client, world).browse(StopAfter(calls))
    return service.http.get("/slots/default/experiment").json()


def test_twenty_seconds_of_the_audience_bring_new_leaders_retirements_and_a_lift(service):
    experiment = browse(service, calls=300)
    overview = service.http.get("/slots/default/overview").json()
    assert experiment["winner"] == "auto"
    assert overview["retirements"] >= 10
    assert any(int(item["id"]) >= WORLD.items.at_start for item in overview["showing"][:5])
    assert set() < suited(service) <= {("Leisure", "phone"), ("History", "desktop")}


@pytest.mark.parametrize("policy", ["random", "fixed", "ucb-threshold"])
def test_other_policies_run_by_name_beside_items_that_a_user_added(service, policy):
    service.http.put("/items", json=[{"id": "mine"}])
    assert all(variant["impressions"] for variant in browse(service, 3, policy)["variants"])


def test_a_world_that_ends_is_followed_by_another(service):
    experiment = browse(service, 3, world=WORLD.model_copy(update={"requests": 40}))
    assert sum(variant["impressions"] for variant in experiment["variants"]) == 3 * 20 * 3
    assert service.http.get("/items").json()["total"] == WORLD.items.at_start


@pytest.mark.parametrize(("policy", "cause"), [("oracle", "only in `ennui simulate`"), ("best", "'auto'")])
def test_a_policy_that_cannot_be_served_is_refused(policy, cause):
    with pytest.raises(InvalidError, match=cause):
        experiment_of(policy)
