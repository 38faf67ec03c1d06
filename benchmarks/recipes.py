"""How well each recipe trains and ranks 40 genomes that none was tuned on. Usage: recipes.py NAME DATA"""

import sys

import numpy as np
from make_table import GENOMES
from proxy import RECIPES, RESULTS, fill_table
from scipy import stats

SHORT = ("paper", "adamw", "default")


def correlations(a, b, flops):
    """Spearman's, overall and with FLOPs held equal (partial: what a line through the FLOPs ranks leaves)."""
    a, b, flops = map(stats.rankdata, (a, b, flops))
    left = [ranks - np.polyval(np.polyfit(flops, ranks, 1), flops) for ranks in (a, b)]
    return np.array([np.corrcoef(a, b)[0, 1], np.corrcoef(*left)[0, 1]])


def main(name, data):
    genomes = GENOMES[:40]
    runs = [("long", 0), *((recipe, repeat) for recipe in SHORT for repeat in (0, 1))]
    table = fill_table(RESULTS / f"{name}_recipes.jsonl", data, [(g, *run) for run in runs for g in genomes])

    def column(recipe, repeat, field="error"):
        return np.array([table[genome, recipe, repeat][field] for genome in genomes])

    flops, long = column("long", 0, "flops"), column("long", 0)
    print(f"long training: {long.mean():.1f}% error")
    print("| Recipe | Epochs | Error | Seconds | Two seeds | At equal FLOPs | Against long | At equal FLOPs |")
    for recipe in SHORT:
        errors = [column(recipe, repeat) for repeat in (0, 1)]
        figures = [*correlations(*errors, flops), *np.mean([correlations(e, long, flops) for e in errors], axis=0)]
        seconds = np.median(column(recipe, 1, "seconds"))
        print(f"| {recipe} | {RECIPES[recipe].epochs} | {np.mean(errors):.1f}% | {seconds:.1f} |", end="")
        print("".join(f" {figure:.2f} |" for figure in figures))


if __name__ == "__main__":
    main(*sys.argv[1:])
