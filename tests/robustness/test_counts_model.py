"""Whatever is served, clicked, deleted and restarted, the service's counts are those of a plain model."""

from collections import Counter
from dataclasses import dataclass, field

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from tests.calls import ok, put_items, put_slot, recommend, send, totals
from tests.store.threaded import Threaded

IDS = ["a", "b", "c", "d"]
POLICIES = [{"name": "auto"}, {"name": "thompson"}, {"name": "ucb-threshold", "horizon": 50, "delta": 0.5}]
RESTARTS = ["worker", "worker, after a snapshot", "redis"]
PER_ITEM = ("impressions", "views", "feedback", "reward")
ids, picks = st.sampled_from(IDS), st.integers(0, 1000)


@dataclass
class Shown:
    item: dict
    counts: Counter  # of the item as it was then, which a later one of the same id does not share
    done: set = field(default_factory=set)


def machine(service, redis, exercised):
    class Counting(RuleBasedStateMachine):
        @initialize(policy=st.sampled_from(POLICIES), confirm_views=st.booleans())
        def open_slot(self, policy, confirm_views):
            redis.client.flushall()
            put_items(service, *IDS)
            put_slot(service, policy=policy, confirm_views=confirm_views)
            self.confirm_views = confirm_views
            self.totals, self.items, self.retired, self.shown = Counter(), {name: Counter() for name in IDS}, set(), []
            self.serve(1, None)

        def add(self, shown, **amounts):
            self.totals.update(amounts)
            shown.counts.update(amounts)

        def report(self, shown, event, **fields):
            """Whether it was the first of its kind."""
            first = event not in shown.done
            shown.done.add(event)
            assert send(service, shown.item, event=event, **fields) == ("recorded" if first else "duplicate")
            self.totals["duplicate"] += not first
            exercised[event, first] += 1
            return first

        @rule(count=st.integers(1, 3), viewer=st.sampled_from([None, "u", "v"]))
        def serve(self, count, viewer):
            items, eligible = recommend(service, count=count, viewer=viewer), self.items.keys() - self.retired
            assert {item["id"] for item in items} <= eligible
            assert bool(items) == bool(eligible)
            for item in items:
                self.shown.append(Shown(item, self.items[item["id"]]))
                self.add(self.shown[-1], impressions=1)

        @rule(pick=picks)
        def view(self, pick):
            shown = self.shown[pick % len(self.shown)]
            if self.report(shown, "view"):
                self.add(shown, views=1)

        @rule(pick=picks, reward=st.sampled_from([0, 0.25, 1]), times=st.integers(1, 2))
        def click(self, pick, reward, times):
            shown = self.shown[pick % len(self.shown)]
            for _ in range(times):
                if self.report(shown, "reward", reward=reward):
                    self.add(shown, feedback=1, reward=reward)
            if self.confirm_views and "view" not in shown.done:
                shown.done.add("view")
                self.add(shown, views=1)

        @rule(name=ids)
        def delete_or_add(self, name):
            if self.items.pop(name, None) is None:
                put_items(service, name)
                self.items[name] = Counter()
            else:
                ok(service.http.delete(f"/items/{name}"))
                exercised["delete"] += 1

        @precondition(lambda self: self.items)
        @rule(pick=picks)
        def retire_or_revive(self, pick):
            name = sorted(self.items)[pick % len(self.items)]
            ok(service.http.post(f"/slots/default/{'revive' if name in self.retired else 'retire'}", json={"id": name}))
            # A retirement goes by id, and those of deleted items are dropped at the next one.
            self.retired = self.retired - {name} if name in self.retired else self.retired & self.items.keys() | {name}
            exercised["retire"] += 1

        @rule(what=st.sampled_from(RESTARTS))
        def restart(self, what):
            if "snapshot" in what:
                service.run(service.worker.cache.slots["default"].save_snapshot(at_once=True))
            service.__exit__()
            if what == "redis":
                redis.kill()
                redis.start()
            service.__enter__()
            exercised[what] += 1

        @invariant()
        def counts_agree(self):
            report = totals(service)
            assert Counter({name: report[name] for name in (*PER_ITEM, "duplicate", "late")}) == self.totals
            histories = ok(service.http.get("/slots/default/histories"))["histories"]
            found = {each["id"]: +Counter({name: each[name] for name in PER_ITEM}) for each in histories}
            for name in IDS:
                assert found.get(name, Counter()) == self.items.get(name, Counter())

    return Counting


def test_the_counts_are_those_of_a_plain_model(redis_server, tmp_path):
    exercised = Counter()
    quick = settings(max_examples=12, stateful_step_count=25, suppress_health_check=list(HealthCheck))
    with Threaded(redis_server.url, tmp_path) as service:
        counting = machine(service, redis_server, exercised)
        run_state_machine_as_test(counting, settings=quick)
        scripted = counting()  # the draws change with the project's source, and may miss a kind of restart
        scripted.open_slot(POLICIES[0], True)
        for what in RESTARTS:
            scripted.serve(2, "u")
            scripted.click(-1, 1, 2)
            scripted.restart(what)
            scripted.counts_agree()
    assert len(exercised) == 9, exercised
