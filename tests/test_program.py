"""Plans beyond the cell space, as programs and on the kernels."""

from typing import NamedTuple

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from test_kernels import check_network

from nsganet.genome import Cell, NetworkPlan, Scaffold
from nsganet.genome.layers import Conv, FactorizedReduce, Pool, Shape, Zero, chain
from nsganet.genome.plan import CellPlan
from nsganet.workers import build_network
from nsganet.workers.kernels import program
from nsganet.workers.kernels.buffers import plan_buffers
from nsganet.workers.kernels.compiled import CompiledNetwork
from nsganet.workers.kernels.cpu.direct import direct_forward
from nsganet.workers.kernels.recording import record
from nsganet.workers.network.modules import Network

SKIP = []
NONE = [Zero(1)]


def dense(width, stride=1, kernel=3, dilation=1):
    return Conv(width, (kernel, kernel), (stride, stride), dilation, relu=True, norm=True)


def bottleneck(width, stride=1):
    depthwise = Conv(2 * width, (3, 3), (stride, stride), depthwise=True, relu=True, norm=True)
    return [Conv(2 * width, norm=True), depthwise, Conv(width, relu=True, norm=True)]


def cell_plan(before_last, last, branches, concat):
    """`branches` are pairs of layers and the state that they read."""
    states, chains = [before_last, last], []
    for layers, source in branches:
        chains.append(chain(states[source], *layers))
        if len(chains) % 2 == 0:
            states.append(chains[-2].output)
    output = states[concat[0]]._replace(channels=sum(states[state].channels for state in concat))
    cell = Cell(tuple(("", source) for _, source in branches), tuple(concat))
    return CellPlan(cell, (chain(before_last), chain(last)), chains, output, 0)


def network_plan(cells, size=(9, 6), stem=None, head=(), relu_before_pool=False, readout="mean"):
    stem = chain(Shape(3, *size), *(stem or [Conv(4, (3, 3), (2, 2), norm=True)]))
    outputs, plans = [stem.output] * 2, []
    for branches, concat in cells:
        plans.append(cell_plan(*outputs[-2:], branches, concat))
        outputs.append(plans[-1].output)
    scaffold = Scaffold(classes=5, image_size=size)
    return NetworkPlan(scaffold, stem, plans, chain(outputs[-1], *head), relu_before_pool, readout, 0, 0)


def only(*layers):
    return [(layers, 1), (NONE, 1)], [2]


RESIDUAL = [([dense(4), dense(4)], 1), (SKIP, 1)], [2]
SKIPS = [(SKIP, 1), (NONE, 1), (NONE, 1), (SKIP, 1), ([dense(3)], 1), (NONE, 1)], [2, 3, 4]
PLANS = {
    "no cells": network_plan([]),
    "plain": network_plan([only(dense(7, 2)), only(dense(13))], relu_before_pool=True),
    "residual": network_plan([RESIDUAL] * 12, head=[Conv(6, relu=True, norm=True)], relu_before_pool=True),
    "bottlenecks": network_plan([only(*bottleneck(5, 2)), ([(bottleneck(5), 1), (SKIP, 1)], [2])]),
    "pools": network_plan([only(Pool("max", 1)), only(Pool("avg", 2), Conv(6, norm=True)), only()]),
    "one value concatenated again and again": network_plan([SKIPS, SKIPS, only(dense(4))]),
    "a block of zeros": network_plan([([(NONE, 1), (NONE, 1), ([dense(2)], 1), (NONE, 2)], [2, 3])]),
    "wide windows": network_plan([only(dense(5, kernel=5)), only(dense(3, 2, dilation=2))], size=(21, 12)),
    "other stems": network_plan([], stem=[Pool("max", 1), Conv(3, (3, 3), depthwise=True), FactorizedReduce(5)]),
}


@pytest.mark.parametrize("batch", [5, 64, 83])
@pytest.mark.parametrize("name", PLANS)
def test_plans_match_the_ordinary_modules(name, batch):
    check_network(lambda: Network(PLANS[name]), batch)


@st.composite
def random_plans(draw):
    cells, widths = [], [4, 4]
    for _ in range(draw(st.integers(0, 3))):
        states, branches = widths[-2:], []
        for _ in range(draw(st.integers(1, 3))):
            sources = [draw(st.integers(0, len(states) - 1)) for _ in range(2)]
            width = draw(st.sampled_from([states[sources[0]], 2, 7]))
            for source in sources:
                choices = [[dense(width)], bottleneck(width), [Pool("max", 1), Conv(width, norm=True)]]
                if states[source] == width:
                    choices += [SKIP, NONE, [Pool("avg", 1)]]
                branches.append((draw(st.sampled_from(choices)), source))
            states.append(width)
        concat = draw(st.lists(st.integers(1, len(states) - 1), min_size=1, max_size=3))
        cells.append((branches, concat))
        widths.append(sum(states[state] for state in concat))
    return network_plan(
        cells, size=(5, 4), relu_before_pool=draw(st.booleans()), readout=draw(st.sampled_from(["mean", "flat"]))
    )


@settings(max_examples=40)
@given(plan=random_plans(), batch=st.sampled_from([7, 50]))
def test_random_plans_match_the_ordinary_modules(plan, batch):
    check_network(lambda: Network(plan), batch)


def test_a_block_of_one_branch_is_that_branch():
    recorded = record(network_plan([only(dense(4)), only()]))
    assert [type(step) for step in recorded.forward] == [program.Convolve, program.Normalise] * 2
    assert [backward.step for backward in recorded.backward] == recorded.forward[::-1]


def test_what_nothing_reads_is_left_out():
    unread_first_block = [([dense(4)], 1), (SKIP, 1), ([Pool("avg", 1)], 1), (NONE, 2)], [3]
    recorded = record(network_plan([unread_first_block]))
    assert [type(step) for step in recorded.forward] == [program.Convolve, program.Normalise, program.Pool]


def test_buffers_are_reused_once_their_values_are_no_longer_needed():
    def buffers(cells):
        return plan_buffers(record(network_plan([only(Pool("avg", 1))] * cells)), {}).sizes

    assert buffers(12) == buffers(2)


def test_only_layers_beyond_the_cell_space_take_the_kernels_that_round_differently():
    def direct_calls(network):
        return sum(call.func is direct_forward for call in CompiledNetwork(network, 64).body._calls.inference)

    assert direct_calls(Network(PLANS["plain"])) == 3
    for size in (16, (3, 65), (129, 3)):
        assert direct_calls(build_network("nsganet", 2, 3, image_size=size)) == 0


def test_images_of_another_shape_are_refused():
    with pytest.raises(ValueError, match="compiled for images"):
        CompiledNetwork(Network(PLANS["plain"]), 2)(torch.zeros(2, 3, 6, 9))


class Shuffle(NamedTuple):
    groups: int


@pytest.mark.parametrize("layer", [Shuffle(2), Conv(8, (3, 3), depthwise=True)])
def test_an_unknown_layer_is_an_error(layer):
    plan = network_plan([])
    head = plan.head._replace(layers=((layer, plan.stem.output),))
    with pytest.raises(TypeError, match=type(layer).__name__):
        record(plan._replace(head=head))


def test_branches_of_different_shapes_are_an_error():
    with pytest.raises(ValueError, match="can't add"):
        record(network_plan([([([dense(5)], 1), (SKIP, 1)], [2])]))
