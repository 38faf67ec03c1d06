"""The cache of machine code, tried on a copy of the kernels' compiler with one tiny kernel."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from nsganet.workers.kernels import cpu

KERNEL = """
from .compiling import kernel
from .constant import VALUE

@kernel
def answer():
    return VALUE
"""
SCRIPT = "from kernels.cpu.tiny import answer; print(answer(), len(answer.stats.cache_hits))"
FULL_DISK = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000)); "  # fits an index, but no code


@pytest.fixture
def package(tmp_path):
    folder = tmp_path / "kernels" / "cpu"
    folder.mkdir(parents=True)
    for name in ("compiling.py", "registers.py"):
        shutil.copy(Path(cpu.__file__).with_name(name), folder)
    (folder / "tiny.py").write_text(KERNEL)
    (folder / "constant.py").write_text("VALUE = 1")
    return folder


def answer_and_hits(package, before=""):
    root = package.parents[1]
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("NUMBA_", "XDG_"))}
    environment["HOME"] = str(root / "home")
    command = [sys.executable, "-B", "-c", before + SCRIPT]
    done = subprocess.run(command, cwd=root, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return tuple(map(int, done.stdout.split()))


def test_a_change_to_another_file_never_runs_old_code_even_after_a_failed_write(package):
    assert answer_and_hits(package) == (1, 0)
    assert answer_and_hits(package) == (1, 1)
    (package / "constant.py").write_text("VALUE = 2")
    assert answer_and_hits(package, FULL_DISK) == (2, 0)
    assert answer_and_hits(package) == (2, 0)


def test_a_read_only_install_caches_in_the_home_folder_and_survives_damage_there(package, tmp_path):
    (package / "__pycache__").touch()  # unlike permissions, a file in the way also stops root
    assert answer_and_hits(package) == (1, 0)
    (code,) = (tmp_path / "home").rglob("*.nbc")
    code.write_bytes(code.read_bytes()[:100])
    assert answer_and_hits(package) == (1, 0)


def test_with_nowhere_to_write(package, tmp_path):
    (package / "__pycache__").touch()
    (tmp_path / "home").touch()
    assert answer_and_hits(package) == (1, 0)
