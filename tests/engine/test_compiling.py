import os
import shutil
import subprocess
import sys
from pathlib import Path

import ennui

FLAGS_OF_A_THIRD_SHOWING = """
import numpy as np
from ennui.engine.deciding import Engine
from ennui.engine.rules import REQUESTER, Rules
from ennui.engine.viewer_memory import Memories
from ennui.policies.base import Choices
from ennui.evidence.events import EVENT, MUTED

choices = Choices(np.ones((3, 1), np.int32), np.zeros((3, 1), np.uint8))
events = Engine(Rules(1), Memories(1)).answer(choices, np.zeros(3, REQUESTER), 0.0, 0, 1, 0, 0)
print(np.frombuffer(events, EVENT)["flags"][-1] == MUTED)
"""


def test_a_change_to_one_file_reaches_the_compiled_code_of_another(tmp_path):
    copy = tmp_path / "ennui"
    shutil.copytree(Path(ennui.__file__).parent, copy, ignore=shutil.ignore_patterns("__pycache__"))

    def is_muted():
        env = os.environ | {"PYTHONPATH": str(tmp_path)}
        return subprocess.check_output([sys.executable, "-c", FLAGS_OF_A_THIRD_SHOWING], env=env, text=True).strip()

    assert is_muted() == "False"
    source = copy / "engine" / "viewer_memory.py"
    source.write_text(source.read_text().replace("THAT_TEACH: Final = 20", "THAT_TEACH: Final = 2"))
    assert is_muted() == "True"
