"""`make gpu-check`: the GPU tests, the trainer benchmark and a short real search, as one table.

It needs no download: speed doesn't depend on what the images show, so the digits are enlarged and repeated.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from sklearn.datasets import load_digits

from benchmarks import trainer
from nsganet.driver import search

COMPILE_SECONDS = 150
SHORT_SEARCH = {"epochs": 1, "population": 4, "offspring": 2, "evaluations": 8}


def outcome(*command, seconds):
    try:
        done = subprocess.run([sys.executable, *command], capture_output=True, text=True, timeout=seconds)
    except subprocess.TimeoutExpired:
        return f"not finished after {seconds} s", False
    if done.returncode:
        print(done.stdout, done.stderr, file=sys.stderr)
    return (done.stdout.strip() or "failed").splitlines()[-1], done.returncode == 0


def main(folder):
    tests, passed = outcome("-m", "pytest", "-q", "-m", "gpu", seconds=120)
    digits = load_digits()
    images = np.tile(digits.images.repeat(4, 1).repeat(4, 2)[..., None] * 15, (9, 1, 1, 3)).astype(np.uint8)
    np.savez(data := folder / "images.npz", x=images, y=np.tile(digits.target, 9))
    rows = [("GPU tests", tests), *trainer.compare(trainer.make_job(data, 12_800), count=3, seed=7)]
    started = time.monotonic()
    result = search(data, folder / "run", space="cell", device="gpu", progress=False, **SHORT_SEARCH)
    best = f"best error {result.front[-1].error:.1f}%"
    rows.append(("search of 8 networks", f"{time.monotonic() - started:.0f} s, {best}"))
    rows.append(("torch.compile", outcome("-m", "benchmarks.gpu_check", str(data), seconds=COMPILE_SECONDS)[0]))
    trainer.print_table(rows)
    return not passed


if __name__ == "__main__":
    if not torch.cuda.is_available():
        sys.exit("gpu-check needs a CUDA device, and PyTorch finds none")
    if len(sys.argv) > 1:  # in a process of its own, which can be stopped when compiling takes too long
        print(trainer.compiled_row(trainer.make_job(sys.argv[1], 12_800), trainer.candidates(2, 7)[1], "cuda")[1])
    else:
        with tempfile.TemporaryDirectory() as scratch:
            sys.exit(main(Path(scratch)))
