from hypothesis import strategies as st

from nsganet.genome import SearchSpace


@st.composite
def genomes(draw, max_blocks=6, max_op=8):
    bounds = SearchSpace(draw(st.integers(1, max_blocks))).upper_bounds.tolist()
    return tuple(draw(st.integers(0, bound if position % 2 else max_op)) for position, bound in enumerate(bounds))
