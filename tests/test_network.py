import json
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from strategies import genomes

from nsganet.genome import decode
from nsganet.workers import build_network
from nsganet.workers.network.counting import count_flops
from nsganet.workers.network.modules import AveragePool

DATA = Path(__file__).parent / "data"
RANDOM = [json.loads(line) for line in (DATA / "networks.jsonl").read_text().splitlines()]
PUBLISHED = [
    (name, row) for name, cell in json.loads((DATA / "published.json").read_text()).items() for row in cell["networks"]
]


def check_against_original(network, row, size):
    assert (network.plan.flops, network.plan.params) == (row["macs"], row["params"])
    assert sum(p.numel() for p in network.parameters()) == row["params"]
    network.double().train().requires_grad_(False)
    for p in network.parameters():
        if p.dim() >= 2:
            p.copy_(torch.from_numpy(np.random.RandomState(p.numel()).standard_normal(p.shape) / p[0].numel() ** 0.5))
    network.classifier.bias.zero_()
    images = torch.from_numpy(np.random.RandomState(0).standard_normal((4, 3, size, size)))
    np.testing.assert_allclose(network(images)[0], row["logits"], atol=1e-5)


@pytest.mark.parametrize("row", RANDOM, ids=range(len(RANDOM)))
def test_random_networks_match_the_original(row):
    assert str(decode(row["genome"])) == row["genotype"]
    network = build_network(row["genome"], row["channels"], row["layers"], row["classes"], row["image_size"])
    check_against_original(network, row, row["image_size"])


@pytest.mark.parametrize(("name", "row"), PUBLISHED, ids=[name for name, _ in PUBLISHED])
def test_published_networks_match_the_original(name, row):
    network = build_network(name, row["channels"], row["layers"], increment=row["increment"], se=row["se"])
    check_against_original(network, row, 32)


@settings(max_examples=25)
@given(
    genome=genomes(max_blocks=3),
    channels=st.integers(2, 7),
    layers=st.integers(1, 4),
    classes=st.integers(2, 13),
    size=st.tuples(st.integers(1, 15), st.integers(1, 15) | st.sampled_from([65, 131])),
    in_channels=st.integers(1, 5),
    increment=st.integers(0, 3),
    se=st.booleans(),
)
def test_arithmetic_cost_is_fvcores_at_any_shape(genome, channels, layers, classes, size, in_channels, increment, se):
    network = build_network(
        genome, channels, layers, classes, size, in_channels=in_channels, increment=increment, se=se
    )
    assert count_flops(network) == network.plan.flops
    assert sum(p.numel() for p in network.parameters()) == network.plan.params
    assert network(torch.randn(2, in_channels, *size)).shape == (2, classes)


def test_counting_leaves_the_network_as_it_was():
    network = build_network("darts", 4, 3, image_size=8)
    before = {name: value.clone() for name, value in network.state_dict().items()}
    count_flops(network)
    assert network.training
    torch.testing.assert_close(network.state_dict(), before)


def test_large_images_are_halved_to_64_pixels_or_less():
    assert build_network("darts", 4, 3, image_size=224).plan.stem.output[1:] == (56, 56)
    assert build_network("darts", 4, 3, image_size=64).plan.stem.output[1:] == (64, 64)


@given(height=st.integers(1, 9), width=st.integers(1, 9), stride=st.integers(1, 2))
@settings(max_examples=40)
def test_the_gpus_average_pool_computes_the_cpus(height, width, stride):
    pool = AveragePool(stride)
    x = torch.randn(2, 3, height, width).to(memory_format=torch.channels_last).requires_grad_()
    expected, actual = pool(x), pool.padded_first(x)
    torch.testing.assert_close(actual, expected)
    assert actual.is_contiguous(memory_format=torch.channels_last)
    upstream = torch.randn_like(expected)
    torch.testing.assert_close(torch.autograd.grad(actual, x, upstream), torch.autograd.grad(expected, x, upstream))
