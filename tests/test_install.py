"""The package, away from its checkout."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import ennui
from loadtest.harness.processes import Service
from tests.calls import put_items, recommend, send

ROOT = Path(__file__).parents[1]
UV = Path(sys.executable).with_name("uv")


def run(*command, cwd=None):
    subprocess.run(command, check=True, cwd=cwd, stdout=subprocess.DEVNULL)


def built_wheel(folder):
    run(UV, "build", "--quiet", "--wheel", "--out-dir", folder, ROOT)
    return next(folder.glob("*.whl"))


def git_url(folder):
    return f"git+file://{ROOT}"


def reuse_compiled_policies(installed):
    """Numba's cache goes by a source file's time, so copy both. Compiling again would only be slow."""
    source = Path(ennui.__file__).parent
    for cache in source.rglob("*.nb[ic]"):
        module = cache.parents[1] / f"{cache.name.partition('.')[0]}.py"
        twin = installed / module.relative_to(source)
        if twin.exists() and twin.read_bytes() == module.read_bytes():
            shutil.copystat(module, twin)
            (twin.parent / "__pycache__").mkdir(exist_ok=True)
            shutil.copy(cache, twin.parent / "__pycache__")


@pytest.mark.parametrize("source", [built_wheel, git_url])
def test_an_installed_copy_serves(source, tmp_path):
    environment = tmp_path / "environment"
    run(UV, "venv", "--quiet", "--python", sys.executable, environment)
    pins = ROOT / "constraints.txt"
    run(UV, "pip", "install", "--quiet", "--python", environment, "-c", pins, source(tmp_path), cwd=tmp_path)
    reuse_compiled_policies(next(environment.glob("lib/*/site-packages/ennui")))
    service = Service(tmp_path, ENNUI_REDIS_PATIENCE_SECONDS="10")
    service.command[:3] = [str(environment / "bin/ennui")]
    with service:
        put_items(service, "a")
        assert send(service, recommend(service)[0]) == "recorded"
        assert all(service.http.get(path).is_success for path in ("/", "/docs", "/ennui.js"))
    run(environment / "bin/ennui", "simulate", "headlines", "--policy", "random", "--requests", "1000", "--seeds", "1")
