"""How well each recipe trains and ranks 40 random genomes."""

import numpy as np

from benchmarks.common.options import add_data, parser_for
from benchmarks.common.proxy import GENOMES, RECIPES, TRAIN_IMAGES, Proxy
from benchmarks.common.ranking import correlations

SHORT = ("paper", "default", "unshifted", "adamw")


def main(proxy, name, genomes, references):
    runs = [*((long, 0) for long in references), *((recipe, repeat) for recipe in SHORT for repeat in (0, 1))]
    table = proxy.table(f"{name}_recipes.jsonl", [(g, *run) for run in runs for g in genomes])

    def column(recipe, repeat, field="error"):
        return np.array([table[genome, recipe, repeat][field] for genome in genomes])

    flops, longs = column("long", 0, "flops"), [column(long, 0) for long in references]
    print("mean errors:", {name: f"{errors.mean():.1f}" for name, errors in zip(references, longs, strict=True)})
    print("Each correlation is followed by the same with FLOPs held equal.")
    print("| Recipe | Epochs | Error | Seconds | Two seeds |", *(f"Against {name} |" for name in references))
    for recipe in SHORT:
        errors = [column(recipe, repeat) for repeat in (0, 1)]
        against = [np.mean([correlations(short, long, flops) for short in errors], axis=0) for long in longs]
        figures = np.concatenate([correlations(*errors, flops), *against])
        seconds = np.median(column(recipe, 1, "seconds"))
        print(f"| {recipe} | {RECIPES[recipe].epochs} | {np.mean(errors):.1f}% | {seconds:.1f} |", end="")
        print("".join(f" {figure:.2f} |" for figure in figures))


if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument("name", help="of the table")
    add_data(parser, TRAIN_IMAGES)
    parser.add_argument("more", nargs="*", help="long recipes to compare with, besides `long`")
    parser.add_argument("--genomes", type=int, default=40)
    given = parser.parse_args()
    main(Proxy(given.data, given.results, given.images), given.name, GENOMES[: given.genomes], ("long", *given.more))
