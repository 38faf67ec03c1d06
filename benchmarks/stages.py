"""How well each stage of `--preset cpu` ranks networks of many shapes, against the long training."""

from dataclasses import replace

import numpy as np
from scipy import stats

from benchmarks.common import long_training
from benchmarks.common.options import add_data, parser_for
from benchmarks.common.ranking import correlations
from benchmarks.common.runs import cpu_settings
from benchmarks.common.trainings import Images, Setup, Training, fill_table
from nsganet.driver.commands.beginning import new_header
from nsganet.driver.commands.preparation import training_job
from nsganet.driver.views.display import Display
from nsganet.genome import plan_network
from nsganet.genome.yardsticks import FAMILIES, yardstick

FEWEST_FLOPS, MOST_FLOPS = 200_000, 3_500_000
PARENTS = ((6, 3 / 4), (8, 1), (12, 3 / 4), (12, 1), (16, 1))  # each a width, and a share of the image's side
RANDOM_SHARES = (0.15, 0.3, 0.6)  # of the genes
SIGNALS = {
    "Error": lambda row: row["error"],
    "Validation loss": lambda row: row["loss"],
    "Training loss": lambda row: row["training_loss"],
    "Mean of the losses": lambda row: (row["loss"] + row["training_loss"]) / 2,
}


def mixed_networks(space, scaffold, count):
    """Text -> FLOPs. Each is a yardstick's genome with some of its genes drawn at random."""
    rng, networks = np.random.default_rng(0), {}
    parents = [
        space.nearest(yardstick(family, width, tuple(round(side * share) for side in scaffold.image_size)))
        for family in FAMILIES
        for width, share in PARENTS
    ]
    while len(networks) < count:
        [drawn], parent = space.sample(1, rng), parents[rng.integers(len(parents))]
        is_drawn = rng.random(len(drawn)) < rng.choice(RANDOM_SHARES)
        genotype = space.decode(tuple(np.where(is_drawn, drawn, parent).tolist()))
        if FEWEST_FLOPS <= (flops := plan_network(genotype, scaffold).flops) <= MOST_FLOPS:
            networks[str(genotype)] = flops
    return networks


def main(given):
    settings = cpu_settings(given.data, space="network", budget=given.budget)
    job = training_job(settings, None, Display(False))
    header = new_header(settings, job.scaffold, job, {}, print)
    networks = mixed_networks(header.space, job.scaffold, given.networks)
    first = Setup("stage", Images.of_search(given.data, settings), header.recipe)
    setups = [replace(first, name=f"stage-{number}", budget=each) for number, each in enumerate(header.stages, 1)]
    wanted = [Training(setup, text) for setup in reversed(setups) for text in networks]
    table = fill_table(given.results / "stages.jsonl", wanted)
    judged = long_training.long_errors(long_training.long_setup(given.data, given.images), networks, given.results)
    long_errors, flops = [judged[text] for text in networks], list(networks.values())

    print(
        f"{len(networks)} networks, with {min(long_errors):.1f}% to {max(long_errors):.1f}% error after long training."
    )
    print("Each pair is Spearman's correlation with that error, overall and with FLOPs held equal.")
    print("| Stage | Images |", " | ".join(SIGNALS), "| Seconds |")
    for setup in setups:
        rows = [table[Training(setup, text)] for text in networks]
        pairs = [correlations(list(map(signal, rows)), long_errors, flops) for signal in SIGNALS.values()]
        images = setup.budget.epochs * (setup.budget.images or len(job.dataset.train.labels))
        cells = " | ".join("{:.2f}, {:.2f}".format(*pair) for pair in pairs)
        print(f"| {setup.name} | {images:,} | {cells} | {np.mean([row['seconds'] for row in rows]):.1f} |")
    print(f"FLOPs alone: {-stats.spearmanr(flops, long_errors)[0]:.2f}")


if __name__ == "__main__":
    parser = parser_for(__doc__)
    add_data(parser, long_training.TRAIN_IMAGES)
    parser.add_argument("--networks", type=int, default=40)
    parser.add_argument("--budget", type=int, help="images of the last stage, if not the preset's")
    main(parser.parse_args())
