"""Cheap stand-ins for training, and helpers to compare runs."""

import math
import random


def noise(*keys):
    """Uniform in [0, 1), and the same in every process."""
    return random.Random(repr(keys)).random()


def smooth(candidate):
    """More FLOPs help, and so do 3x3 separable convolutions."""
    useful = sum(name == "sep_conv_3x3" for cell in candidate.genotype for name, _ in cell.branches)
    return 120 - 4 * math.log(candidate.flops) - useful + noise(candidate.genome, candidate.repeat)


def outcome_of(history):
    """Everything about a run that its seed decides."""
    trials = [(trial.bred, trial.result.error, trial.result.failure) for trial in history.trials if trial.result]
    return trials, history.populations


def front_of(history):
    """As `front --json` has it, but for the times."""
    return [member.as_dict() | {"seconds": None} for member in history.front()]
