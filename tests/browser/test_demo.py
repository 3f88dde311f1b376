import os
import re
import signal
import sys

import psutil
from playwright.sync_api import expect

from loadtest.harness.processes import Process, free_port


class Demo(Process):
    def ready(self):
        return "Example page" in self.log.read_text()


def test_the_demos_links_work_and_ctrl_c_leaves_nothing(page, tmp_path):
    scratch, own_data = tmp_path / "scratch", tmp_path / "own-data"
    scratch.mkdir()
    own = {"ENNUI_DATA_DIR": str(own_data), "ENNUI_REDIS_URL": f"redis://127.0.0.1:{free_port()}"}
    command = [sys.executable, "-m", "ennui", "demo", "--port", "0"]
    with Demo(command, tmp_path / "demo.log", os.environ | own | {"TMPDIR": str(scratch)}) as demo:
        dashboard, example = re.findall(r"http://\S+", demo.log.read_text())
        page.goto(dashboard)
        picture = page.get_by_role("region", name="Showing now").locator("img").first
        expect(picture).to_have_js_property("naturalWidth", 120, timeout=30_000)

        page.goto(example)
        title = page.get_by_role("heading", level=2).first.text_content()
        with page.expect_request(lambda request: "/feedback" in request.url and "view" not in request.post_data):
            page.get_by_role("link", name=title).click()
        page.get_by_role("link", name="how this one is doing").click()
        expect(page.locator(".hero h1")).to_have_text(title, timeout=30_000)
        for _ in range(5):
            page.goto(example)
            expect(page.get_by_role("heading", level=2)).to_have_count(3, timeout=30_000)
            assert title not in page.get_by_role("heading", level=2).all_text_contents()
        page.goto("about:blank")

        children = psutil.Process(demo.pid).children(recursive=True)
        demo.signal(signal.SIGINT)
        assert demo.popen.wait(30) == 0
    assert demo.log.read_text().endswith("keeps nothing.\n")
    assert psutil.wait_procs(children, 10)[1] == []
    assert list(scratch.iterdir()) == []
    assert not own_data.exists()
