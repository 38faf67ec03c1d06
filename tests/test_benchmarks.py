from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.common import keys, runs, tables, trainings
from benchmarks.common.comparison import Judged, ratio, spread_over
from benchmarks.common.trainings import Images, Setup, Training, fill_table, job_of
from nsganet.genome.yardsticks import yardstick
from nsganet.workers.recipe import Recipe
from nsganet.workers.task import Budget
from nsganet.workers.training import optimizers

SETUP = Setup("tiny", Images("digits", 64, 40), Recipe("muon", 1, 16))
NETWORK = str(yardstick("plain", 4, (8, 8), 1))


def test_a_key_follows_the_data_and_every_field_of_the_recipe():
    job = job_of(SETUP)
    changes = {"optimizer": "sgd", "epochs": 2, "batch_size": 8, "flip": True, "crop": False, "learning_rate": 0.1}
    changes |= {"cutout": 2, "drop_path": 0.1, "auxiliary": True, "schedule": "cosine", "refresh_norms": True}
    jobs = [job, *(replace(job, recipe=replace(job.recipe, **{name: value})) for name, value in changes.items())]
    pixels = job.dataset.train.images.copy()
    pixels[-1, 0, 0, 0] ^= 1
    jobs.append(replace(job, dataset=replace(job.dataset, train=job.dataset.train._replace(images=pixels))))
    assert len({keys.job_key(each, "a trainer") for each in jobs}) == len(jobs)


@pytest.mark.parametrize("space", ["cell", "network"])
def test_the_trainers_digest_follows_its_behaviour(space, monkeypatch):
    before = keys.trainer_digest(job_of(SETUP), space)
    assert keys.trainer_digest(job_of(SETUP), space) == before
    monkeypatch.setattr(optimizers, "_MUON_MOMENTUM", 0.81)
    assert keys.trainer_digest(job_of(SETUP), space) != before


def test_a_stored_training_is_reused_only_under_its_key(tmp_path):
    path, training = tmp_path / "table.jsonl", Training(SETUP, NETWORK)
    row = fill_table(path, [training], cores=1)[training]
    path.write_text(tables.as_line(row | {"error": -1}))
    renamed = training._replace(setup=replace(SETUP, name="other"))
    others = [training._replace(repeat=1), training._replace(setup=replace(SETUP, budget=Budget(1, 32)))]
    errors = [each["error"] for each in fill_table(path, [renamed, *others], cores=1).values()]
    assert errors[0] == -1 and min(errors[1:]) >= 0

    path.write_text(tables.as_line(row | {"error": -1, "key": "of another trainer"}))
    assert fill_table(path, [training], cores=1)[training]["error"] == row["error"]


def test_a_run_is_reused_only_under_its_key_and_settings(tmp_path):
    given = {"space": "cell", "seed": 1, "train_size": 64}
    assert not runs.is_current(tmp_path, "digits", "a trainer", **given)
    (tmp_path / runs.KEY_FILE).write_text(runs.run_key("digits", "a trainer", **given))
    assert runs.is_current(tmp_path, "digits", "a trainer", **given)
    assert not runs.is_current(tmp_path, "digits", "another trainer", **given)
    for change in ({"seed": 2}, {"time_limit": 60}, {"train_size": 65}, {"strategy": "plain"}):
        assert not runs.is_current(tmp_path, "digits", "a trainer", **given | change)


def test_rows_of_different_keys_are_not_modelled_together(tmp_path):
    path = tmp_path / "table.jsonl"
    path.write_text("".join(tables.as_line({"key": key}) for key in "aabbc"))
    assert tables.rows_of_one_key(path) == [{"key": "b"}] * 2
    assert len({row["genome"] for row in tables.random_table()}) == 600


def test_test_images_take_the_validations_place(tmp_path):
    rng = np.random.default_rng(0)
    train, test = (rng.integers(0, 256, (count, 8, 8, 1), np.uint8) for count in (100, 20))
    np.savez(data := tmp_path / "data.npz", x_train=train, y_train=np.arange(100) % 2, x_test=test, y_test=[0, 1] * 10)
    searched, judged = (trainings.dataset_of(Images(str(data), 40, test_size=size)) for size in (None, 20))
    assert np.array_equal(judged.train.images, searched.train.images)
    assert sorted(map(bytes, judged.validation.images)) == sorted(map(bytes, test))


def test_a_ratio_is_over_the_shared_errors():
    ours = [Judged(error, flops, 1) for error, flops in ((40, 100), (30, 200), (20, 400))]
    theirs = [Judged(error, flops, 1) for error, flops in ((50, 150), (30, 600), (35, 900))]
    assert ratio(ours, theirs, "flops") == pytest.approx((3, 30, 40))
    assert ratio(ours[2:], theirs, "flops") is None


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.integers(1, 10**9), min_size=1, max_size=20, unique=True))
def test_a_thinned_front_keeps_both_ends(costs):
    chosen = {costs[position] for position in spread_over(costs, 7)}
    assert len(chosen) == min(len(costs), 7) and {min(costs), max(costs)} <= chosen
