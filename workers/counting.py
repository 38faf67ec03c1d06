"""fvcore's count of a built network: the independent check on the plan's arithmetic."""

import warnings

import torch

from .network import Network

with warnings.catch_warnings(action="ignore"):  # fvcore uses the deprecated torch.jit.script
    from fvcore.nn import FlopCountAnalysis


def count_flops(network: Network) -> int:
    """Multiply-adds of the convolution and linear layers, for one image."""
    scaffold = network.plan.scaffold
    image = network.classifier.weight.new_zeros(1, scaffold.in_channels, *scaffold.image_size)
    was_training = network.training
    with torch.no_grad(), warnings.catch_warnings(action="ignore"):
        analysis = FlopCountAnalysis(network.eval(), image)  # train mode would change the BN statistics
        counts = analysis.unsupported_ops_warnings(False).uncalled_modules_warnings(False).by_operator()
    network.train(was_training)
    return int(counts["conv"] + counts["linear"])
