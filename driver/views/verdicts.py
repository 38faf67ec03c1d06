"""What a front amounts to, in a sentence or two."""

from nsganet.driver.record.history import History
from nsganet.driver.record.scored import Scored
from nsganet.driver.record.yardsticks import cost_ratios, yardsticks_of
from nsganet.driver.settings.costs import cost_named

_WORTH_SAYING = 1.1


def verdicts(history: History, front: list[Scored]) -> list[str]:
    return [*_against_noise(history, front), *_against_yardsticks(history, front)]


def _against_noise(history: History, front: list[Scored]) -> list[str]:
    if not history.is_within_noise(front):
        return []
    return [
        "The front's errors are within noise of each other, so its cheapest member may be as good as any. "
        "More validation images, a longer training or more --confirm rounds would tell them apart."
    ]


def _against_yardsticks(history: History, front: list[Scored]) -> list[str]:
    if not (yardsticks := yardsticks_of(history)):
        return []
    doubt = " (within noise)" if history.is_within_noise(front) else ""
    doubt = doubt if history.confirmed() or not history.settings.confirm else " (not yet confirmed)"
    ratios = cost_ratios(history)
    lines = [
        f"{ratio:.1f} times {cost_named(name).less} than the best yardstick at equal error{doubt}."
        if ratio >= _WORTH_SAYING
        else f"The search didn't beat the yardsticks in {cost_named(name).title} at equal error{doubt}."
        for name, ratio in ratios.items()
    ]
    if any(ratio >= _WORTH_SAYING for ratio in ratios.values()):
        return [
            *lines,
            "That is after the search's short training. Yardsticks learn slowly, and a long one narrows it.",
        ]
    if lines:
        return lines
    ours, theirs = (history.objectives(group)[:, 0].min() for group in (front, yardsticks))
    if ours < theirs:
        return [f"The best yardstick has {theirs:.2f}% error, against {ours:.2f}% on the front{doubt}."]
    return [f"The search didn't beat the yardsticks{doubt}."]
