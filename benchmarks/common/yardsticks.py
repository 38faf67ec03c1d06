"""The hand-designed families, swept over width and resolution."""

from dataclasses import replace

from nsganet.genome import plan_network
from nsganet.genome.yardsticks import yardstick

WIDTHS = (4, 6, 8, 12, 16, 20, 24, 32)
_SIDE_SHARES = (1, 3 / 4, 1 / 2)


def swept(family, scaffold, fewest_flops, most_flops, widths=WIDTHS):
    """Genotypes, cheapest first. At full size, each width also comes with a stem of stride 1."""
    sizes = [tuple(round(side * share) for side in scaffold.image_size) for share in _SIDE_SHARES]
    genotypes = []
    for width in widths:
        full, *smaller = (yardstick(family, width, size, scaffold.in_channels) for size in sizes)
        genotypes += [full, *smaller, replace(full, sizes=full.sizes._replace(stem_stride=1))]
    flops = {genotype: plan_network(genotype, scaffold).flops for genotype in genotypes}
    return sorted((genotype for genotype in flops if fewest_flops <= flops[genotype] <= most_flops), key=flops.get)
