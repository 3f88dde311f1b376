import re

from tests.commands import run_ennui
from tests.traffic import add_stories, add_topics, read_by_device


def test_an_empty_install_is_told_the_next_step(service, capfd):
    assert "ennui import FILE" in run_ennui(service.env, capfd, "status").out


def test_each_slot_lists_its_leading_items(service, capfd):
    add_stories(service, 4)
    service.http.put("/slots/hero")
    asks = [{"slot": "hero", "candidates": [item]} for item in ["s2", "s2", "s2", "s0"]]
    answers = service.http.post("/recommend", json=asks).json()
    service.http.post("/feedback", json={"impression": answers[0]["items"][0]["impression"]})

    lines = [" ".join(line.split()) for line in run_ennui(service.env, capfd, "status", "--top", 1).out.splitlines()]
    assert lines[0] == "default auto"
    assert lines[lines.index("hero auto") + 1 :] == [
        "Impressions 4 | Click rate 25.0% | Never shown 2 of 4 | Retirements 0",
        "Share Click rate Views Item",
        "75% 33.3% 3 Story 2",
        "",
    ]


def test_titles_stay_text(service, capfd):
    service.http.put("/items", json=[{"id": "a", "data": {"title": "[red]:smile:[/x]\x1b[2J\x9b\nend"}}])
    service.http.post("/recommend", json={})
    assert "[red]:smile:[/x] [2J  end" in run_ennui(service.env, capfd, "status").out


def test_what_a_segment_has_learned_is_listed_as_text(service, capfd):
    add_topics(service, ["[b]Sport\x9b", "town", "nature"], 5)
    service.http.put("/slots/default", json={"segments": ["fr"]})
    read_by_device(service, {"phone": "[b]Sport\x9b", "desk": "town", "tv": "nature"}, segment="fr")
    before, lessons = run_ennui(service.env, capfd, "status").out.split("Learned (fr):\n")
    assert "Learned" not in before
    assert re.search(r"^  \[b]Sport  does .+ better where device is phone$", lessons, re.M)


def test_an_unknown_slot_is_named(service, capfd):
    finished = run_ennui(service.env, capfd, "status", "nowhere")
    assert (finished.status, "nowhere" in finished.err) == (1, True)
