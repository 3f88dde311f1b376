"""A backup made by the first release: a slot with every policy, a snapshot, and events after it."""

import json
import subprocess
import sys
from pathlib import Path

from loadtest.processes import Service
from tests.calls import history, ok, recommend_many, totals

DATA = Path(__file__).parents[1] / "data"


def test_format_1_opens_whole(tmp_path):
    expected = json.loads((DATA / "format-1.json").read_text())
    service = Service(tmp_path, ENNUI_REDIS_PATIENCE_SECONDS="10")
    subprocess.run([sys.executable, "-m", "ennui", "restore", DATA / "format-1.rdb"], env=service.env, check=True)
    with service:
        assert expected["totals"].items() <= totals(service).items()
        histories = ok(service.http.get("/slots/default/histories"))["histories"]
        counts = [[each[name] for name in ("variant", "id", "impressions", "reward")] for each in histories]
        assert counts == expected["histories"]
        assert [history(service, "item-1", variant="auto")["windows"][-1]["reward"]] == expected["windows"]
        assert len(recommend_many(service, 200)) == 200
