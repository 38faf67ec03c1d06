"""Which device a worker trains on, and what to tell a user whose PyTorch can't use their card."""

import warnings
from pathlib import Path

import torch

_DRIVER = Path("/dev/nvidiactl")
_OTHER_BUILD = "install a build of PyTorch for {} (https://pytorch.org/get-started/locally/), or pass --device cpu"


def open_gpu() -> torch.device | None:
    """None on a node without a GPU: Ray can list one all the same."""
    with warnings.catch_warnings(action="ignore"):  # PyTorch warns at length of the faults that are explained below
        if not torch.cuda.is_available() and not _DRIVER.exists():
            return None
        if fault := _driver_fault() or _card_fault():
            raise RuntimeError(fault)
    return torch.device("cuda")


def _driver_fault() -> str | None:
    if not torch.backends.cuda.is_built():
        return f"this node has a GPU, but its PyTorch is built without CUDA: {_OTHER_BUILD.format('CUDA')}"
    try:
        torch.cuda.init()
    except RuntimeError as error:
        return (
            f"PyTorch {torch.__version__} needs an NVIDIA driver for CUDA {torch.version.cuda}, and can't use this "
            f"node's ({_first_sentence(error)}): update the driver, {_OTHER_BUILD.format('an older CUDA')}"
        )
    return None


def _card_fault() -> str | None:
    try:
        torch.ones(1, device="cuda").item()
    except RuntimeError as error:
        if "no kernel image" not in str(error):
            raise
        major, minor = torch.cuda.get_device_capability()
        return (
            f"PyTorch {torch.__version__} has code for {', '.join(torch.cuda.get_arch_list())}, but this node's "
            f"{torch.cuda.get_device_name()} is sm_{major}{minor}: "
            + _OTHER_BUILD.format("this card, which for one below sm_75 means CUDA 12.6")
        )
    return None


def _first_sentence(error: Exception) -> str:
    return str(error).partition("\n")[0].partition(". ")[0]
