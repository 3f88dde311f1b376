"""The manual's shell examples, run as written against a service on another port."""

import json
import re
import subprocess
from importlib.util import find_spec
from pathlib import Path

import pytest

from tests.commands import ROOT, run_example

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_readme_imports_recommends_and_records_a_click(service):
    output = run_example(service, "README.md", "/feedback")
    assert '"decision":"fresh"' in output
    assert '{"status":"recorded"}' in output


def test_a_headline_is_tested_and_kept(service):
    assert '"version":' in run_example(service, "docs/editing.md", "/keep")
    assert service.http.get("/items/seals").json()["data"] == {"title": "The seals are back"}


def test_the_curl_loop_shows_the_published_rule_keep_retire_and_draw(service):
    service.http.put("/items", json=[{"id": name} for name in "abc"])
    *runs, retirements = run_example(service, "docs/rule.md", "uniq -c").splitlines()
    times, decisions, ids = zip(*map(str.split, runs), strict=True)
    assert (times, decisions) == (("1", "127", "1", "1"), ("fresh", "kept", "fresh", "kept"))
    assert ids[0] == ids[1] != ids[2] == ids[3]
    assert [each["id"] for each in json.loads(retirements)["retirements"]] == [ids[0]]


def test_an_analytics_export_puts_its_best_story_first(service):
    output = run_example(service, "docs/integrating.md", "search-console.csv")
    assert [item["id"] for item in json.loads(output.splitlines()[-1])["items"]] == ["bridge"]
    assert service.http.get("/items").json()["total"] == 6


def test_the_launcher_runs_the_command_from_any_folder(tmp_path):
    assert "serve" in subprocess.check_output([ROOT / "scripts/ennui", "--help"], cwd=tmp_path, text=True)


def test_every_loadtest_command_in_the_manual_exists():
    names = {name for page in PAGES for name in re.findall(r"python -m (loadtest(?:\.[a-z_]+)*)", page.read_text())}
    assert names
    for name in names:
        spec = find_spec(name)
        assert spec, name
        if spec.submodule_search_locations:
            spec = find_spec(f"{name}.__main__")
        assert spec, name
        assert 'if __name__ == "__main__":' in Path(spec.origin).read_text(), name


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_a_heading(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
