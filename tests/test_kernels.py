import copy
import os
import subprocess
import sys

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from strategies import genomes

from nsganet.genome import OPERATIONS, Cell, Genotype
from nsganet.workers import build_network
from nsganet.workers.kernels.compiled import CompiledNetwork


def assert_near(actual, expected, tolerance, what):
    assert (actual.double() - expected).norm() <= tolerance * expected.norm() + 1e-6, what


def check_against_modules(arch, batch, size, channels, layers=3, in_channels=3):
    check_network(lambda: build_network(arch, channels, layers, 5, size, in_channels=in_channels), batch)


def check_network(build, batch):
    """Two training steps, to catch anything left in a buffer, then inference on a short batch."""
    torch.manual_seed(0)
    network = build()
    shape = network.plan.stem.layers[0][1]
    for module in network.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.weight.data.uniform_(0.5, 1.5).mul_(torch.randn_like(module.weight).sign())
            module.bias.data.normal_(0, 0.3)
    reference = copy.deepcopy(network).double()
    compiled = CompiledNetwork(network, batch)
    for _ in range(2):
        images, direction = torch.randn(batch, *shape), torch.randn(batch, 5)
        logits, expected = compiled(images), reference(images.double())
        assert_near(logits, expected, 1e-4, "logits")
        (logits * direction).sum().backward()
        (expected * direction).sum().backward()
    scale = max(p.grad.norm() for p in reference.parameters() if p.grad is not None)
    for (name, parameter), plain in zip(network.named_parameters(), reference.parameters(), strict=True):
        wanted = torch.zeros_like(plain) if plain.grad is None else plain.grad
        # Some true gradients are zero, since BN cancels them, so rounding is judged against the largest.
        assert (parameter.grad - wanted).norm() <= 1e-3 * wanted.norm() + 1e-5 * scale, name
    for (name, norm), plain in zip(network.named_modules(), reference.modules(), strict=True):
        # The kernels skip layers that the logits don't depend on.
        if isinstance(norm, torch.nn.BatchNorm2d) and plain.weight.grad is not None and plain.weight.grad.any():
            assert_near(norm.running_mean, plain.running_mean, 1e-4, name)
            assert_near(norm.running_var, plain.running_var, 1e-4, name)
    with torch.no_grad():
        assert_near(compiled.eval()(images[1:]), reference.eval()(images[1:].double()), 1e-4, "inference")


@pytest.mark.parametrize("operation", [*OPERATIONS, "none"])
@pytest.mark.parametrize(("batch", "size", "channels"), [(16, (8, 8), 4), (5, (9, 14), 3), (19, (3, 5), 5)])
def test_every_operation_at_both_strides(operation, batch, size, channels):
    cell = Cell.from_branches(((operation, 0), ("sep_conv_3x3", 1), (operation, 2), (operation, 1)))
    check_against_modules(Genotype(cell, cell), batch, size, channels)


@settings(max_examples=25)
@given(
    genome=genomes(max_blocks=5),
    batch=st.integers(6, 35),
    size=st.tuples(st.integers(1, 9), st.integers(1, 9)),
    channels=st.integers(2, 6),
    layers=st.integers(1, 5),
    in_channels=st.integers(1, 4),
)
def test_whole_networks(genome, batch, size, channels, layers, in_channels):
    check_against_modules(genome, batch, size, channels, layers, in_channels)


@pytest.mark.parametrize("name", ["darts", "nasnet", "amoebanet", "enas"])
def test_cells_that_choose_their_own_outputs(name):
    check_against_modules(name, 4, (6, 6), 3, layers=4)


def test_reducing_a_single_pixel():
    check_against_modules([2, 0, 3, 1] * 2, 16, (1, 1), 4, layers=4)


def test_downsampling_stem():
    check_against_modules([3, 0, 1, 1, 5, 0, 2, 1], 2, (5, 131), 2)


def test_a_training_batch_of_another_size_is_refused():
    compiled = CompiledNetwork(build_network("darts", 4, 2, image_size=4), 8)
    with pytest.raises(ValueError, match="batches of 8"):
        compiled(torch.zeros(7, 3, 4, 4))


def test_without_avx512(tmp_path):
    script = (
        "from test_kernels import check_against_modules\n"
        "from nsganet.workers.kernels.cpu.registers import LANES\n"
        "check_against_modules('amoebanet', 11, (7, 6), 3)\n"
        "from test_program import test_plans_match_the_ordinary_modules\n"
        "test_plans_match_the_ordinary_modules('plain', 35)\n"
        "print(LANES)"
    )
    generic = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": "", "PYTHONPATH": os.pathsep.join(sys.path)}
    done = subprocess.run([sys.executable, "-c", script], env=os.environ | generic, capture_output=True, text=True)
    assert done.stdout.strip() == "8", done.stderr
