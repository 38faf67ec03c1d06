from hypothesis import strategies as st

from nsganet.genome import NetworkSpace, SearchSpace
from nsganet.genome.operations import STEPS

OWN_OPERATIONS = {
    "wide": [{"type": "conv", "kernel": [1, 5], "expand": 2}, {"type": "conv", "kernel": 3, "dilation": 2}],
    "pooled": [{"type": "max_pool"}, {"type": "conv", "relu": False}, {"type": "avg_pool"}],
    "blurred": [{"type": "conv", "kernel": 3, "depthwise": True, "norm": False}],
}


@st.composite
def genomes(draw, max_blocks=6, max_op=8):
    bounds = SearchSpace(draw(st.integers(1, max_blocks))).upper_bounds.tolist()
    return tuple(draw(st.integers(0, bound if position % 2 else max_op)) for position, bound in enumerate(bounds))


def genomes_of(space):
    """Uniform, where `integers` would favour the first choice of every gene."""
    bounds = space.upper_bounds.tolist()
    return st.randoms(use_true_random=True).map(lambda random: tuple(random.randint(0, bound) for bound in bounds))


@st.composite
def network_genotypes(draw):
    """Small ones of the network space, with any operation, and odd sizes."""
    space = NetworkSpace(
        image_sizes=(draw(st.tuples(st.integers(1, 13), st.integers(1, 13))),),
        in_channels=draw(st.sampled_from([1, 3, 13])),
        blocks=draw(st.integers(1, 3)),
        ops=("none", "skip_connect") * 4 + (*STEPS, *OWN_OPERATIONS),
        operations=OWN_OPERATIONS,
        widths=(2, 3, 4, 7),
        most_reductions=2,
        growths=(1, 1.5, 2),
        most_depth=1,
    )
    return space.decode(draw(genomes_of(space)))
