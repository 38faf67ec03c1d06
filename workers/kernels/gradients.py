"""The backward steps that go with a program's forward ones."""

from collections import Counter

from .program import (
    Add,
    Backpropagate,
    BackwardStep,
    Concatenate,
    Convolve,
    ForwardStep,
    Normalise,
    PassOn,
    Split,
    Value,
    Zeros,
    inputs,
)


def backward_steps(forward: list[ForwardStep], result: Value, result_grad: Value) -> list[BackwardStep]:
    """A value's readers add to its gradient in reverse order, which fixes the rounding."""
    readers = Counter(value for step in forward for value in inputs(step))
    learned = _depending_on_parameters(forward)
    grads = {result: result_grad}
    steps: list[BackwardStep] = []

    def grad_of(value: Value) -> Value:
        return grads.setdefault(value, Value(value.shape))

    def pass_on(grad: Value, value: Value) -> None:
        if readers[value] == 1:  # nothing will add to it, so it can be shared
            grads[value] = grad
        elif value in learned:
            accumulate = value in grads
            steps.append(PassOn(grad, grad_of(value), accumulate))

    for step in reversed(forward):
        if isinstance(step, Zeros) or step.out not in learned:
            continue
        grad = grads[step.out]
        match step:
            case Add():
                for term in step.terms:
                    pass_on(grad, term)
            case Concatenate():
                part_grads = tuple(Value(part.shape) for part in step.parts)
                steps.append(Split(grad, part_grads))
                for part_grad, part in zip(part_grads, step.parts, strict=True):
                    pass_on(part_grad, part)
            case _:
                accumulate = step.x in grads
                steps.append(Backpropagate(step, grad, grad_of(step.x) if step.x in learned else None, accumulate))
    return steps


def _depending_on_parameters(forward: list[ForwardStep]) -> set[Value]:
    values: set[Value] = set()
    for step in forward:
        if isinstance(step, Convolve | Normalise) or not values.isdisjoint(inputs(step)):
            values.add(step.out)
    return values
