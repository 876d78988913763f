"""What the tests of kits, autograders and course settings share."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

from submissions.assemble import samples

OURS = ("grader", "reference_renderer", "donut_grader", "_donut_grader", "_editable", "__editable__")


def grader(*words, cwd, command=(sys.executable, "-m", "grader"), **more):
    return subprocess.run([*command, *map(str, words)], cwd=cwd, capture_output=True, text=True, **more)


def checked(path, *words, **more):
    done = grader("check", path, "--json", *words, **more)
    assert done.returncode in (0, 1), done.stderr
    return json.loads(done.stdout)


def names(result):
    return [finding["mistake"] for finding in result["findings"]]


def program(mistake, parent):
    """The sample C program, with that mistake written into its source; None leaves it right."""
    return samples()[f"wrong-c-scanline-{mistake}" if mistake else "correct-c-scanline"].write(parent)


def edited(assignment, folder, top="", bottom=""):
    """A copy of an assignment, with keys put before its first table and tables after its last."""
    path = shutil.copytree(assignment.parent, folder) / assignment.name
    path.write_text(f"{top}\n{path.read_text()}\n{bottom}\n")
    return path


def offline_environment(folder):
    """Variables under which a fresh Python has our dependencies, and nothing of ours, with no download."""
    folder.mkdir()
    for path in Path(sysconfig.get_path("purelib")).iterdir():
        if not path.name.startswith(OURS) and path.suffix != ".pth":
            (folder / path.name).symlink_to(path)
    return os.environ | {"PYTHONPATH": str(folder), "PIP_NO_INDEX": "1"}
