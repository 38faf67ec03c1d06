"""The check of a GPU's gradients, with the CPU standing in for the GPU and faults put into its kernels."""

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from nsganet.genome import OPERATIONS, Scaffold, plan_network, read_architecture
from nsganet.workers import build_network
from nsganet.workers.training.gradient_check import GradientCheck
from nsganet.workers.training.mode import Mode, modes
from nsganet.workers.training.parts import network_parts, sample_parts
from nsganet.workers.training.regularisation import Regularised

CPU = torch.device("cpu")
SCAFFOLD = Scaffold(4, 3, 10, (8, 8), 1, se=True)
PARTS = sample_parts(SCAFFOLD, auxiliary=True)
POOLS = [part for part in PARTS if part.name == "avg_pool_3x3"]
POOL_BACKWARD = torch.ops.aten.avg_pool2d_backward.default


@pytest.fixture(autouse=True)
def without_onednn(monkeypatch):
    # On some CPUs, its bf16 weight gradient of a dilated depthwise convolution really is wrong, and the check says so.
    monkeypatch.setattr(torch.backends.mkldnn, "enabled", False)


class Spoiled(TorchDispatchMode):
    """Changes what `kernel` returns, for calls whose arguments satisfy `when`."""

    def __init__(self, kernel, when, change):
        super().__init__()
        self.kernel, self.when, self.change = kernel, when, change

    def __torch_dispatch__(self, kernel, types, arguments=(), options=None):
        result = kernel(*arguments, **options or {})
        return self.change(result) if kernel == self.kernel and self.when(*arguments) else result


def shifted_pool(when):
    return Spoiled(POOL_BACKWARD, lambda _, x, *rest: when(x), lambda gradient: gradient.roll((-1, -1), (2, 3)))


def test_every_operation_is_sampled_at_both_strides():
    sampled = {(part.name, part.build()(torch.zeros(2, *part.shape)).shape[-1] < part.shape.width) for part in PARTS}
    expected = {(name, reduces) for name in OPERATIONS for reduces in (False, True)} - {("skip_connect", False)}
    assert expected <= sampled


def test_a_networks_parts_hold_every_shape_of_weight_that_it_trains():
    model = Regularised(build_network("darts", 4, 4, image_size=8, increment=2, se=True), auxiliary=True)
    parts = network_parts(model.network.plan, auxiliary=True)
    in_parts = sorted(weight.shape for part in parts for weight in part.build().parameters())
    assert in_parts == sorted(weight.shape for weight in model.parameters())


def test_bf16_passes_and_leaves_the_random_state_alone():
    check, before = GradientCheck(CPU, 32, modes(bf16=True)), torch.get_rng_state()
    check.require(PARTS)
    assert (check.mode, check.fault) == (Mode(bf16=True), None)
    assert torch.equal(torch.get_rng_state(), before)


def test_a_batch_of_repeated_images_has_the_gradients_of_the_few():
    check = GradientCheck(CPU, 24, [Mode()])
    check.require([part for part in sample_parts(Scaffold(8, 3), False) if part.name in ("the stem", "sep_conv_3x3")])
    assert check.fault is None


@pytest.mark.parametrize("pool", POOLS, ids=str)
def test_a_shift_of_one_pixel_in_a_channels_last_pool_leads_to_nchw(pool):
    check = GradientCheck(CPU, 32, modes(bf16=True))
    with shifted_pool(lambda x: not x.is_contiguous()):
        check.require([pool])
    assert check.mode == Mode(bf16=True, channels_last=False)
    assert "in bf16 channels-last, the input gradient of avg_pool_3x3" in check.fault


def test_a_wrong_weight_gradient_in_bf16_leads_to_float32():
    def in_bf16(gradient, *rest):
        return gradient.dtype == torch.bfloat16

    def mirror_weights(gradients):
        return gradients[0], gradients[1].flip(3), gradients[2]

    check = GradientCheck(CPU, 32, modes(bf16=True))
    with Spoiled(torch.ops.aten.convolution_backward.default, in_bf16, mirror_weights):
        check.require([part for part in PARTS if part.name == "dil_conv_5x5"])
    assert check.mode == Mode(bf16=False)
    assert "a weight gradient of dil_conv_5x5" in check.fault


def test_with_no_mode_left_the_worker_refuses_every_time():
    check = GradientCheck(CPU, 32, [Mode(bf16=True), Mode(bf16=True, channels_last=False)])
    not_finite = Spoiled(POOL_BACKWARD, lambda x, *rest: x.dtype == torch.bfloat16, lambda x: x * torch.nan)
    for _ in range(2):
        with not_finite, pytest.raises(RuntimeError, match=r"trains wrongly.*avg_pool_3x3.*--device cpu"):
            check.require(POOLS)


@pytest.mark.parametrize("size", [8, 32])
def test_off_the_cpu_no_pools_backward_is_given_padding(size):
    paddings = []
    model = Regularised(build_network([1, 0, 1, 1] * 2, 4, 3, image_size=size), auxiliary=True).to("meta")
    images, labels = torch.empty(2, 3, size, size, device="meta"), torch.empty(2, dtype=torch.int64, device="meta")
    with Spoiled(POOL_BACKWARD, lambda _, x, kernel, stride, padding, *rest: paddings.extend(padding), None):
        model.loss(images, labels).backward()
    assert set(paddings) == {0}


@pytest.mark.gpu
@pytest.mark.parametrize("mode", modes(bf16=True), ids=str)
def test_the_gpus_gradients_are_the_cpus_at_the_papers_size(mode, monkeypatch):
    if mode.bf16 and not torch.cuda.is_bf16_supported(including_emulation=False):
        pytest.skip("this card has no bf16")
    monkeypatch.setattr(torch.backends.cudnn, "benchmark", True)
    check = GradientCheck(torch.device("cuda"), 128, [mode])
    check.require(sample_parts(Scaffold(se=True), auxiliary=True))
    check.require(network_parts(plan_network(read_architecture("darts"), Scaffold()), auxiliary=False))
    assert check.fault is None


@pytest.mark.gpu
def test_a_whole_networks_gradients_on_the_gpu_are_the_cpus(monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)

    def gradients(device):
        torch.manual_seed(0)
        network = build_network([1, 0, 3, 1, 1, 2, 8, 0] * 2, 8, 4, image_size=16).to(device)
        images = torch.randn(16, 3, 16, 16).to(device, memory_format=torch.channels_last)
        torch.nn.functional.cross_entropy(network(images), torch.arange(16, device=device) % 10).backward()
        return torch.cat([weight.grad.flatten() for weight in network.parameters()]).cpu()

    expected = gradients("cpu")
    assert (gradients("cuda") - expected).norm() < 0.02 * expected.norm()
