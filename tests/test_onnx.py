"""The ONNX graph against the modules."""

import numpy as np
import onnx
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from strategies import genomes, network_genotypes

from nsganet.genome import OPERATIONS, Cell, Genotype
from nsganet.workers import build_network
from nsganet.workers.model.latency import onnx_session
from nsganet.workers.model.onnx_graph import onnx_model


@torch.no_grad()
def check_onnx(*arguments, **options):
    torch.manual_seed(0)
    network = build_network(*arguments, **options).eval()
    for norm in (module for module in network.modules() if isinstance(module, torch.nn.BatchNorm2d)):
        norm.weight.normal_(0, 1.5)
        norm.bias.normal_(0, 0.3)
        norm.running_mean.normal_(0, 0.3)
        norm.running_var.uniform_(0.2, 1)
    shape = network.plan.stem.layers[0][1]
    mean, deviation = torch.rand(shape.channels), 0.2 + torch.rand(shape.channels)
    weights = {name: tensor.numpy() for name, tensor in network.state_dict().items()}
    content = onnx_model(network.plan, weights, mean.tolist(), deviation.tolist(), {})
    onnx.checker.check_model(content, full_check=True)
    session = onnx_session(content)
    for batch in (1, 3):
        images = torch.rand(batch, *shape)
        expected = network((images - mean[:, None, None]) / deviation[:, None, None]).numpy()
        [logits] = session.run(None, {"images": images.numpy()})
        np.testing.assert_allclose(logits, expected, atol=1e-4 * np.abs(expected).max())
    if not options.get("se"):
        assert len(onnx_model(network.plan, None, mean.tolist(), deviation.tolist(), {})) == len(content)


@settings(max_examples=40)
@given(genotype=network_genotypes(), se=st.booleans())
def test_the_network_space(genotype, se):
    check_onnx(genotype, se=se)


@settings(max_examples=20)
@given(
    genome=genomes(max_blocks=2),
    channels=st.integers(2, 5),
    layers=st.integers(1, 4),
    size=st.tuples(st.integers(1, 9), st.integers(1, 9) | st.just(67)),
    increment=st.integers(0, 1),
    se=st.booleans(),
)
def test_the_cell_space(genome, channels, layers, size, increment, se):
    check_onnx(genome, channels, layers, 5, size, increment=increment, se=se)


@pytest.mark.parametrize("operation", [*OPERATIONS, "none"])
def test_every_operation_beside_none(operation):
    cell = Cell.from_branches(((operation, 0), ("none", 1), ("none", 2), (operation, 1), (operation, 2), ("none", 0)))
    check_onnx(Genotype(cell, cell), 3, 4, 5, (7, 10), in_channels=1)
