"""The training that judges networks of any shape: at their own image size, with a fresh seed, on test images."""

from nsganet.workers.recipe import Recipe

from .trainings import Images, Setup, Training, fill_table, plan_of

TRAIN_IMAGES, TEST_IMAGES = 20_000, 5000
RECIPE = Recipe("muon", epochs=5, batch_size=64, flip=True, crop=True, learning_rate=0.02, refresh_norms=False)
_FRESH_REPEAT = 2000  # neither a search nor its confirmation gets this far
_LARGEST_SIDE = 32


def long_setup(data, train_size=TRAIN_IMAGES):
    images = Images(data, train_size, test_size=min(train_size, TEST_IMAGES), largest_side=_LARGEST_SIDE)
    return Setup("judge", images, RECIPE)


def long_errors(setup, architectures, results):
    """By each architecture's text. The dearest go first, so that the cores finish together."""
    ordered = sorted(architectures, key=lambda text: -plan_of(setup, text).flops)
    rows = fill_table(results / "judged.jsonl", [Training(setup, text, _FRESH_REPEAT) for text in ordered])
    return {training.network: row["error"] for training, row in rows.items()}
