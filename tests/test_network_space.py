"""The network space's genomes as networks: their cost, their text, and the yardsticks."""

from dataclasses import replace

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from strategies import genomes, genomes_of, network_genotypes
from test_kernels import check_network

from nsganet.genome import InputError, NetworkSpace, Scaffold, decode, plan_network, read_architecture
from nsganet.genome.lean_cells import INPUT, pruned
from nsganet.genome.network_space import plan_identity
from nsganet.genome.resizing import resized, with_sizes
from nsganet.genome.yardsticks import FAMILIES, yardstick
from nsganet.workers import build_network
from nsganet.workers.network.counting import count_flops

SPACE = NetworkSpace(((16, 16), (32, 32)))
PLAIN = yardstick("plain", 8, (32, 32))


@settings(max_examples=30)
@given(genotype=network_genotypes(), classes=st.integers(2, 13), se=st.booleans())
def test_arithmetic_cost_is_fvcores(genotype, classes, se):
    network = build_network(genotype, classes=classes, se=se)
    assert count_flops(network) == network.plan.flops
    assert sum(p.numel() for p in network.parameters()) == network.plan.params
    logits = network(torch.randn(2, genotype.sizes.in_channels, *genotype.sizes.image_size))
    assert logits.shape == (2, classes)
    logits.sum().backward()
    assert not [name for name, parameter in network.named_parameters() if parameter.grad is None]  # none is wasted


@settings(max_examples=30)
@given(genotype=network_genotypes(), batch=st.sampled_from([19, 64]))
def test_the_kernels_match_the_modules(genotype, batch):
    check_network(lambda: build_network(genotype, classes=5), batch)


@given(network_genotypes())
def test_text_reads_back_equal(genotype):
    assert read_architecture(str(genotype)) == genotype


@given(genotype=network_genotypes(), channels=st.none() | st.integers(2, 40), layers=st.none() | st.integers(1, 9))
def test_a_resized_network_has_the_sizes_asked_for_and_text_that_reads_back(genotype, channels, layers):
    if layers and not genotype.normal.branches and layers > genotype.sizes.layers:
        with pytest.raises(InputError, match="no normal cell"):
            resized(genotype, channels, layers)
        return
    scaled = resized(genotype, channels, layers, (7, 9))
    plan = plan_network(scaled, Scaffold())
    assert plan.stem.output.channels == (channels or genotype.sizes.widths[0])
    assert (len(plan.cells), plan.scaffold.image_size) == (layers or genotype.sizes.layers, (7, 9))
    assert read_architecture(str(scaled)) == scaled


def test_a_network_that_narrows_still_has_text_at_its_narrowest():
    narrowing = replace(PLAIN, sizes=PLAIN.sizes._replace(widths=(16, 8, 4)))
    assert read_architecture(str(resized(narrowing, channels=2))).sizes.widths == (2, 1, 1)


@settings(max_examples=25)
@given(genome=genomes(max_blocks=2), channels=st.integers(2, 5), side=st.integers(1, 70), colours=st.integers(1, 4))
def test_a_cell_networks_text_holds_its_sizes(genome, channels, side, colours):
    scaffold = Scaffold(channels, 2, 6, (side, 9), colours)
    sized = with_sizes(decode(genome), scaffold)
    assert read_architecture(str(sized)) == sized
    assert build_network(str(sized), classes=6).plan == plan_network(decode(genome), scaffold)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("widths=(8, 16, 32)", "widths=(8, 16)", "depths needs 2"),
        ("widths=(8, 16, 32)", "widths=(8, 16, 0)", "widths needs"),
        ("widths=(8, 16, 32)", "widths=(8, 16, 3.5)", "widths needs"),
        ("head=0", "heads=0", "no heads"),
        ("head=0", "head=open('x')", "not a name, number"),
        ("head=0", "operations=open('x')", "operations should hold only"),
        ("'mean'", "'max'", "readout"),
        ("'conv_3x3', 1", "'conv_9x9', 1", "unknown operation"),
        ("'conv_3x3', 1", "'conv_3x3', 0", "reads state 0"),
    ],
)
def test_faulty_text_is_refused_with_its_fault(old, new, message):
    assert old in str(PLAIN)
    with pytest.raises(InputError, match=message):
        read_architecture(str(PLAIN).replace(old, new))


@st.composite
def cells(draw):
    operations = st.sampled_from(["none", "skip_connect", "max_pool_3x3", "conv_3x3"])
    count = 2 * draw(st.integers(1, 4))
    return tuple((draw(operations), draw(st.integers(INPUT, INPUT + index // 2))) for index in range(count))


def computed(branches, reduces):
    """Each state's formula. A block without branches passes the input on, and a constant factor doesn't count."""
    states = {INPUT: "x"}
    for state, pair in enumerate(zip(branches[::2], branches[1::2], strict=True), INPUT + 1):
        terms, has_weights = [], False
        for name, source in pair:
            is_projection = name == "skip_connect" and reduces and states[source] == "x"
            has_weights |= is_projection or name == "conv_3x3"
            if name != "none":
                is_identity = name == "skip_connect" and not is_projection
                terms.append(states[source] if is_identity else f"{name}({states[source]})")
        terms = sorted(terms if has_weights else set(terms))
        states[state] = "x" if not terms else terms[0] if len(terms) == 1 else f"({' + '.join(terms)})"
    return set(states.values())


@settings(max_examples=300)
@given(branches=cells(), reduces=st.booleans())
def test_pruning_keeps_all_that_a_cell_computes_and_is_final(branches, reduces):
    cell = pruned(branches, reduces)
    assert computed(cell.branches, reduces) == computed(branches, reduces)
    assert pruned(cell.branches, reduces) == cell
    swapped = tuple(branches[index ^ 1] for index in range(len(branches)))
    assert pruned(swapped, reduces) == cell
    assert pruned((*branches, ("none", INPUT), ("none", INPUT)), reduces) == cell


@given(genome=genomes_of(SPACE))
def test_a_network_is_its_own_nearest(genome):
    again = SPACE.nearest(SPACE.decode(genome))
    SPACE.check(again)
    first, second = (plan_identity(plan_network(SPACE.decode(each), Scaffold())) for each in (genome, again))
    assert first == second


@pytest.mark.parametrize(("family", "flops"), [("plain", 1_078_752), ("resnet", 1_779_168), ("mobilenet", 736_704)])
def test_the_yardsticks_cost_what_hand_written_ones_do(family, flops):
    assert count_flops(build_network(yardstick(family, 12, (32, 32)))) == flops


@pytest.mark.parametrize("family", FAMILIES)
def test_the_yardsticks_are_points_of_the_space(family):
    network = yardstick(family, 8, (32, 32))
    assert SPACE.decode(SPACE.nearest(network)) == network
