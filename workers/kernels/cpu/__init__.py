"""A program lowered to Numba kernels.

Activations are laid out as (channel, group, row, column, lane): a group is as many images as a SIMD register has
lanes. Every layer is then its scalar algorithm on whole registers, at any width, stride or image size, so one
compilation of each kernel serves every network.
"""

from .running import CpuProgram

__all__ = ["CpuProgram"]
