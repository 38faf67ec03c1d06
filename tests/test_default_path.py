"""A user's folder of images to an exported model, in the network space, on a local Ray."""

import json

import numpy as np
import onnxruntime
from PIL import Image
from processes import NSGANET, nsganet, results_in, started, wait_until
from sklearn.datasets import load_digits

from nsganet.driver import read_history


def test_search_killed_and_resumed_then_train_and_export(tmp_path, command):
    digits, run, model = load_digits(), tmp_path / "run", tmp_path / "model"
    chosen = np.flatnonzero(digits.target < 3)[:300]
    images = (digits.images[chosen] * 15).astype(np.uint8)
    for index, image in zip(chosen, images, strict=True):
        (folder := tmp_path / "photos" / str(digits.target[index])).mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(folder / f"{index}.png")

    search = ["search", "--data", tmp_path / "photos", "--out", run, "--evaluations", 14, "--population", 6]
    search += ["--overlap", 0, "--offspring", 4, "--budget", 1600, "--batch-size", 16, "--max-flops", "50k", "--resume"]
    with started(NSGANET, *search) as driver:
        wait_until(lambda: results_in(run) >= 3)
        driver.kill()
    saved = (run / "journal.jsonl").read_bytes()
    assert not read_history(run).finished
    assert "yardstick" in nsganet(*search).stdout
    assert (run / "journal.jsonl").read_bytes().startswith(saved)
    assert (run / "report.html").exists()

    front = json.loads(command("front", run, "--json"))
    assert front[-1]["error"] < 10
    for row in front:
        assert row["architecture"].startswith("Network(")
        assert row["stage"] > 0
        assert row["interval"][0] <= row["error"] < row["interval"][1]

    nsganet("train", run, "--out", model, "--max-flops", front[-1]["flops"], "--epochs", 6)
    assert json.loads((model / "model.json").read_text())["flops"] == front[-1]["flops"]
    command("export", model)
    session = onnxruntime.InferenceSession(model / "model.onnx")
    [logits] = session.run(None, {"images": np.float32(images[:, None] / 255)})
    assert np.mean(logits.argmax(1) == digits.target[chosen]) > 0.9
