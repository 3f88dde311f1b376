"""The recipe of docs/experiments.md, through real nginx, while the editors keep changing their list."""

import random
from collections import Counter, defaultdict
from statistics import mean

import httpx

from loadtest.stack import running_stack
from tests.calls import ok, put_items, totals
from tests.commands import run_example

RATES = {f"story-{number}": 0.03 + 0.01 * number for number in range(20)}
POSITIONS = (1, 0.6, 0.4)


def read(public, draw, rounds):
    """Gives each variant's true clicks for each request, and each viewer's variant."""
    chances, variants = defaultdict(list), {}
    for _ in range(rounds):
        editors_list = draw.sample(list(RATES), 3)
        asks = [
            {"slot": "hero", "count": 3, "baseline": editors_list, "viewer": f"v{draw.randrange(10**6)}"}
            for _ in range(250)
        ]
        clicks = []
        for ask, answer in zip(asks, ok(public.post("/recommend", json=asks)), strict=True):
            ids = [item["id"] for item in answer["items"]]
            assert answer["items"][0]["decision"] != "baseline" or ids == editors_list
            own = [RATES[item_id] * weight for item_id, weight in zip(ids, POSITIONS, strict=True)]
            clicks += [
                {"impression": item["impression"]}
                for item, chance in zip(answer["items"], own, strict=True)
                if draw.random() < chance
            ]
            chances[answer["variant"]].append(sum(own))
            variants[ask["viewer"]] = answer["variant"], answer["items"][0]["decision"] == "baseline"
        ok(public.post("/feedback", json=clicks))
    return chances, Counter(variants.values())


def test_the_interval_holds_the_true_lift_at_each_step(tmp_path):
    draw = random.Random(0)
    with (
        running_stack(tmp_path, rate=100_000, ENNUI_REDIS_PATIENCE_SECONDS="10") as stack,
        httpx.Client(base_url=stack.gateway.url, timeout=60) as public,
    ):
        service = stack.instances[0]
        put_items(service, *RATES)
        run_example(service, "docs/experiments.md", "# 1.")
        assert read(public, draw, 24)[1].keys() == {(None, True)}

        for number, share in ((1, 0.1), (2, 0.5)):
            run_example(service, "docs/experiments.md", f"# {number + 1}.")
            chances, served = read(public, draw, 40)
            found = ok(service.http.get("/slots/hero/experiment"))
            low, high = found["variants"][1]["lift_interval"]
            assert (found["number"], found["sample_ratio_ok"]) == (number, True)
            assert served.keys() == {("baseline", True), ("ennui", False)}
            assert abs(len(chances["ennui"]) / 10_000 - share) < 0.03
            assert low < mean(chances["ennui"]) / mean(chances["baseline"]) - 1 < high
        assert found["winner"] == "ennui"

        run_example(service, "docs/experiments.md", "# 4.")
        assert read(public, draw, 1)[1].keys() == {(None, False)}

        key = ok(service.http.post("/keys", json={"name": "checkout", "role": "server"}))["key"]
        (item,) = ok(public.post("/recommend", json={"slot": "hero"}))["items"]
        order = {"impression": item["impression"], "event": "purchase", "value": 80}
        assert public.post("/feedback", json=order).status_code == 401
        ok(public.post("/feedback", json=order, headers={"Authorization": f"Bearer {key}"}))
        assert totals(service, "hero")["events"]["purchase"]["value"] == 80
