"""fvcore's count of a built network: the independent check on the plan's arithmetic."""

import warnings

import torch
from torch import Tensor, nn

from .modules import Network

# On import, fvcore compiles two losses that we never call with torch.jit.script, which newer PyTorch no longer has.
_jit_names = vars(torch.jit)
_script = _jit_names.get("script")
_jit_names["script"] = lambda function: function
try:
    from fvcore.nn import FlopCountAnalysis
finally:
    del _jit_names["script"]
    if _script:
        _jit_names["script"] = _script


class _EveryOutput(nn.Module):
    """fvcore's tracer drops layers that don't reach the output, such as those of an input that a cell never reads.

    The network still runs them, and the original counts them.
    """

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, image: Tensor) -> tuple[Tensor, ...]:
        outputs: list[Tensor] = []
        convs = (module for module in self.modules() if isinstance(module, nn.Conv2d))
        hooks = [conv.register_forward_hook(lambda _, __, output: outputs.append(output)) for conv in convs]
        logits = self.network(image)
        for hook in hooks:
            hook.remove()
        return logits, *outputs


def count_flops(network: Network) -> int:
    """Multiply-adds of the convolution and linear layers, for one image."""
    scaffold = network.plan.scaffold
    image = network.classifier.weight.new_zeros(1, scaffold.in_channels, *scaffold.image_size)
    was_training = network.training
    with torch.no_grad(), warnings.catch_warnings(action="ignore"):
        analysis = FlopCountAnalysis(_EveryOutput(network).eval(), image)  # train mode would change the BN statistics
        counts = analysis.unsupported_ops_warnings(False).uncalled_modules_warnings(False).by_operator()
    network.train(was_training)
    return int(counts["conv"] + counts["linear"])
