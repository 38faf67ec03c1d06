import pytest

from nsganet.driver import Optimizer
from nsganet.driver.commands.final_settings import final_settings
from nsganet.driver.settings.model import Settings
from nsganet.driver.settings.presets import Chosen, resolve_settings
from nsganet.genome import InputError, read_architecture
from nsganet.workers.recipe import Recipe


def resolved(preset=None, config=None, **given):
    return resolve_settings(Chosen.read(preset, config, given))


def test_flags_win_over_the_file_and_the_file_over_the_preset(tmp_path):
    (tmp_path / "s.toml").write_text('preset = "paper"\nepochs = 3\nseed = 4\n')
    settings = resolved(config=tmp_path / "s.toml", seed="5")
    assert (settings.offspring, settings.epochs, settings.seed) == (20, 3, 5)


def test_a_file_as_people_save_it(tmp_path):
    (tmp_path / "photos").mkdir()
    text = (
        '\ufeffBatch-Size = 32\r\nSTRATEGY = "Plain"\r\nops = ["SEP_CONV_3X3", "skip_connect"]\r\ndata = "photos"\r\n'
    )
    (tmp_path / "s.toml").write_bytes(text.encode())
    assert resolved(config=tmp_path / "s.toml") == resolved(
        batch_size=32, strategy="plain", ops="skip_connect,sep_conv_3x3", data=str(tmp_path / "photos")
    )


@pytest.mark.parametrize(
    ("name", "typed", "value"),
    [
        ("max_flops", "50M", 50_000_000),
        ("max_flops", "1.5e6", 1_500_000),
        ("max_params", "1,200,000", 1_200_000),
        ("max_bytes", "100k", 100_000),
        ("max_bytes", "2 MB", 2_000_000),
        ("max_bytes", "256KiB", 262_144),
        ("max_latency", "0.2ms", 0.2),
        ("max_latency", "250 \u00b5s", 0.25),
        ("cost", "Latency, flops", ("latency", "flops")),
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
        ({"max_latency": "0.2"}, "max-latency .* its unit"),
        ({"max_bytes": "lots"}, "max-bytes"),
        ({"space": "macro"}, "space"),
        ({"space": "network", "preset": "paper"}, "preset paper"),
        ({"space": "cell", "ops": "conv_3x3"}, "the cell space has no 'conv_3x3'"),
        ({"space": "network", "ops": "none"}, "besides none"),
        ({"image_size": 0}, "image-size"),
        ({"preset": "fast"}, "preset"),
        ({"config": "missing.toml"}, "missing.toml"),
    ],
)
def test_impossible_settings_are_refused_by_name(given, message):
    with pytest.raises(InputError, match=message):
        resolved(**given)


def test_paper_preset_trains_as_the_paper_does():
    settings = resolved("paper")
    recipe = settings.recipe(mirrorable=True)
    assert recipe == Recipe(
        "sgd", epochs=20, batch_size=128, flip=True, crop=True, learning_rate=0.025, schedule="cosine"
    )
    assert [recipe.rate_at(step, 313) for step in (0, 312, 3130)] == pytest.approx([0.025, 0.025, 0.0125])
    assert (settings.data, settings.split, settings.channels, settings.layers) == ("cifar10", "paper", 16, 8)


def test_images_are_flipped_only_where_that_is_known_to_be_safe():
    assert [Settings().recipe(mirrorable).flip for mirrorable in (True, False, None)] == [True, False, False]
    assert not resolved("paper", data="mnist").recipe(mirrorable=False).flip
    assert resolved("paper", data="photos").recipe(mirrorable=None).flip
    assert Settings(flip=True).recipe(mirrorable=None).flip


def test_the_optimizers_name_chooses_neither_flips_nor_the_schedule():
    recipe = Settings(optimizer="sgd").recipe(mirrorable=None)
    assert (recipe.flip, recipe.schedule) == (False, "linear")
    assert Settings(schedule="cosine", epochs=2).recipe(None).rate_at(10, 10) == pytest.approx(0.007 / 2)


@pytest.mark.parametrize(
    ("given", "space", "is_staged"),
    [
        ({}, "cell", False),
        ({"preset": "paper"}, "cell", False),
        ({"data": "photos"}, "network", True),
        ({"data": "photos", "preset": "cpu"}, "network", True),
        ({"data": "photos", "strategy": "plain"}, "network", False),
        ({"data": "photos", "stages": 1}, "network", False),
        ({"data": "photos", "space": "Cell"}, "cell", False),
        ({"data": "photos", "space": "cell", "stages": 3}, "cell", True),
    ],
)
def test_which_searches_get_the_network_space_and_stages(given, space, is_staged):
    settings = resolved(**given)
    assert (settings.space, settings.stages > 1, settings.confirm > 0) == (space, is_staged, is_staged)


@pytest.mark.parametrize("preset", [None, "cpu", "demo"])
def test_what_the_user_sets_wins_over_the_spaces_defaults(preset):
    settings = resolved(preset, data="photos", space="network", epochs=3, confirm=0, learning_rate=0.5, evaluations=7)
    assert (settings.epochs, settings.budget, settings.confirm, settings.evaluations) == (3, None, 0, 7)
    assert settings.recipe(None).learning_rate == 0.5


def test_the_cell_spaces_defaults_are_those_of_stored_runs():
    assert resolved(data="photos", space="cell") == Settings(data="photos", channels=16, layers=8)


@pytest.mark.parametrize(
    ("searched", "flips"), [({"data": "photos"}, True), ({"data": "photos", "flip": False}, False), ({}, False)]
)
def test_the_papers_final_training_flips_unless_the_run_or_its_digits_forbid_it(searched, flips):
    run = Optimizer(**{"data": "digits"} | searched).history
    settings = final_settings(Chosen("paper", {}), run, [read_architecture("darts")], stored=None)
    assert settings.recipe(mirrorable=None).flip == flips
