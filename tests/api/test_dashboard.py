import asyncio

import httpx
import pytest

from ennui.api.chart_library import ChartLibrary


@pytest.mark.parametrize("path", ["/", "/docs", "/dashboard/views/item.js"])
def test_pages_need_no_key_and_allow_only_their_own_scripts(service, path):
    page = httpx.get(service.url + path, trust_env=False).raise_for_status()
    assert "default-src 'none'; script-src 'self';" in page.headers["content-security-policy"]
    assert "unsafe" not in page.headers["content-security-policy"]
    assert service.http.get(path, headers={"If-None-Match": page.headers["etag"]}).status_code == 304


@pytest.mark.parametrize("name", ["views", "absent.js", "%2E%2E%2Fennui.js"])
def test_only_the_dashboards_own_files_are_served(service, name):
    assert service.http.get(f"/dashboard/{name}").status_code == 404


def test_charts_are_bundled_even_when_the_cache_cannot_be_written(tmp_path, monkeypatch):
    (tmp_path / "a-file").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "a-file"))
    library = ChartLibrary()

    async def ask_twice():
        return await asyncio.gather(library.path(), library.path())

    first, second = asyncio.run(ask_twice())
    assert first == second
    assert "window.vegaEmbed" in first.read_text("utf-8")
    library._spare_folder.cleanup()
