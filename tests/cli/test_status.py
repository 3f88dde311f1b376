from tests.commands import run_ennui
from tests.traffic import add_stories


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


def test_an_unknown_slot_is_named(service, capfd):
    finished = run_ennui(service.env, capfd, "status", "nowhere")
    assert (finished.status, "nowhere" in finished.err) == (1, True)
