import pytest

from nsganet.driver.settings.model import Settings
from nsganet.driver.settings.presets import resolve_settings
from nsganet.genome import InputError
from nsganet.workers.recipe import Recipe


def test_flags_win_over_the_file_and_the_file_over_the_preset(tmp_path):
    (tmp_path / "s.toml").write_text('preset = "paper"\nepochs = 3\nseed = 4\n')
    settings = resolve_settings(config=tmp_path / "s.toml", seed="5")
    assert (settings.offspring, settings.epochs, settings.seed) == (20, 3, 5)


def test_a_file_as_people_save_it(tmp_path):
    (tmp_path / "photos").mkdir()
    text = (
        '\ufeffBatch-Size = 32\r\nSTRATEGY = "Plain"\r\nops = ["SEP_CONV_3X3", "skip_connect"]\r\ndata = "photos"\r\n'
    )
    (tmp_path / "s.toml").write_bytes(text.encode())
    assert resolve_settings(config=tmp_path / "s.toml") == Settings(
        batch_size=32, strategy="plain", ops="skip_connect,sep_conv_3x3", data=str(tmp_path / "photos")
    )


@pytest.mark.parametrize(
    ("name", "typed", "value"),
    [
        ("max_flops", "50M", 50_000_000),
        ("max_flops", "1.5e6", 1_500_000),
        ("max_params", "1,200,000", 1_200_000),
        ("time_limit", "1h30m", 5400),
        ("time_limit", "0.5", 0.5),
        ("image_size", "28x36", (28, 36)),
        ("image_size", 30, (30, 30)),
    ],
)
def test_quantities_as_people_type_them(name, typed, value):
    assert getattr(Settings.checked({name: typed}), name) == value


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"epoch": 3}, "unknown setting 'epoch': did you mean epochs"),
        ({"batch_size": 1}, "batch-size should be greater"),
        ({"population": "many"}, "population should be a valid integer"),
        ({"epochs": True}, "epochs can't be true"),
        ({"ops": "sep_conv_9x9"}, "ops .* no 'sep_conv_9x9'"),
        ({"ops": []}, "ops"),
        ({"time_limit": "soon"}, "time-limit"),
        ({"time_limit": float("nan")}, "time-limit"),
        ({"max_flops": "1,5M"}, "max-flops"),
        ({"image_size": 0}, "image-size"),
        ({"preset": "fast"}, "preset"),
        ({"config": "missing.toml"}, "missing.toml"),
    ],
)
def test_impossible_settings_are_refused_by_name(given, message):
    with pytest.raises(InputError, match=message):
        resolve_settings(**given)


def test_paper_preset_trains_as_the_paper_does():
    settings = resolve_settings("paper")
    recipe = settings.recipe(mirrorable=True)
    assert recipe == Recipe(
        "sgd", epochs=20, batch_size=128, flip=True, crop=True, learning_rate=0.025, schedule="cosine"
    )
    assert [recipe.rate_at(step, 313) for step in (0, 312, 3130)] == pytest.approx([0.025, 0.025, 0.0125])
    assert (settings.data, settings.split, settings.channels, settings.layers) == ("cifar10", "paper", 16, 8)


def test_images_are_flipped_only_where_that_is_known_to_be_safe():
    assert [Settings().recipe(mirrorable).flip for mirrorable in (True, False, None)] == [True, False, False]
    assert not resolve_settings("paper", data="mnist").recipe(mirrorable=False).flip
    assert resolve_settings("paper", data="photos").recipe(mirrorable=None).flip
    assert Settings(flip=True).recipe(mirrorable=None).flip


def test_the_optimizers_name_chooses_neither_flips_nor_the_schedule():
    recipe = Settings(optimizer="sgd").recipe(mirrorable=None)
    assert (recipe.flip, recipe.schedule) == (False, "linear")
    assert Settings(schedule="cosine", epochs=2).recipe(None).rate_at(10, 10) == pytest.approx(0.007 / 2)
