"""How well each recipe trains and ranks 40 random genomes. Usage: recipes.py NAME DATA [LONG_RECIPE ...]"""

import sys

import numpy as np
from scipy import stats

from benchmarks.common.proxy import RECIPES, RESULTS, fill_table
from benchmarks.make_table import GENOMES

SHORT = ("paper", "default", "unshifted", "adamw")


def correlations(a, b, flops):
    """Spearman's, overall and with FLOPs held equal (partial: what a line through the FLOPs ranks leaves)."""
    a, b, flops = map(stats.rankdata, (a, b, flops))
    left = [ranks - np.polyval(np.polyfit(flops, ranks, 1), flops) for ranks in (a, b)]
    return np.array([np.corrcoef(a, b)[0, 1], np.corrcoef(*left)[0, 1]])


def main(name, data, *more_references):
    genomes, references = GENOMES[:40], ("long", *more_references)
    runs = [*((long, 0) for long in references), *((recipe, repeat) for recipe in SHORT for repeat in (0, 1))]
    table = fill_table(RESULTS / f"{name}_recipes.jsonl", data, [(g, *run) for run in runs for g in genomes])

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
    main(*sys.argv[1:])
