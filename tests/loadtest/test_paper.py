import json

from loadtest.paper import redraw


def test_one_policy_can_be_redrawn_while_the_others_keep_their_figures(tmp_path):
    for policy in ("ucb-threshold", "ssucb", "ssucb"):
        redraw(tmp_path / "paper.svg", [policy], longest=500, seeds=1)
    rows = [json.loads(line) for line in (tmp_path / "paper.jsonl").read_text().splitlines()]
    assert len(rows) == 2 * 3 * 5
    assert all(0 < row["regret"] < 2 * row["requests"] for row in rows)
    assert all(words in (tmp_path / "paper.svg").read_text() for words in ("ucb-threshold", "ssucb", "β = 0.5"))
