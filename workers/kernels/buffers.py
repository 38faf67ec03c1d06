"""Where each value of a program is kept. Values that are never needed at the same time share a buffer."""

import math
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from .program import BackwardStep, Concatenate, PassOn, Pool, Program, Split, Value, inputs


class Place(NamedTuple):
    """Among the channels of `whole`, which has a buffer to itself while it is needed."""

    whole: Value
    first_channel: int


class BufferPlan(NamedTuple):
    places: dict[Value, Place]
    buffers: dict[Value, int]  # for each whole, an index into `sizes`
    sizes: list[int]  # numbers for one image


def plan_buffers(program: Program, in_place: Mapping[Value, Value]) -> BufferPlan:
    """`in_place` maps a value to another whose memory the device's kernels use for it too."""
    moments = _values_at_each_moment(program)
    enclosing = _parts(program) | {value: Place(other, 0) for value, other in in_place.items()}
    places = {value: _outermost(value, enclosing) for values in moments for value in values}
    wholes_at = [dict.fromkeys(places[value].whole for value in values) for values in moments]
    last_needed = {whole: moment for moment, wholes in enumerate(wholes_at) for whole in wholes}

    plan = BufferPlan(places, {}, [])
    free_by_size: defaultdict[int, list[int]] = defaultdict(list)
    for moment, wholes in enumerate(wholes_at):
        for whole in wholes:
            if whole in plan.buffers:
                continue
            size = math.prod(whole.shape)
            if free_by_size[size]:
                plan.buffers[whole] = free_by_size[size].pop()  # the last one freed may still be in a cache
            else:
                plan.buffers[whole] = len(plan.sizes)
                plan.sizes.append(size)
        for whole in wholes:
            if last_needed[whole] == moment:
                free_by_size[math.prod(whole.shape)].append(plan.buffers[whole])
    return plan


def _values_at_each_moment(program: Program) -> list[tuple[Value, ...]]:
    return [
        (program.images,),
        *((*inputs(step), step.out) for step in program.forward),
        (program.features, program.features_grad),
        *map(_used_by, program.backward),
    ]


def _used_by(backward: BackwardStep) -> tuple[Value, ...]:
    match backward:
        case Split():
            return backward.grad, *backward.parts
        case PassOn():
            return backward.grad, backward.target
    step = backward.step
    grads = (backward.out_grad,) if backward.x_grad is None else (backward.out_grad, backward.x_grad)
    if isinstance(step, Pool):  # only a maximum looks back, to find where it came from
        return (*grads, step.x, step.out) if step.layer.kind == "max" else grads
    return *grads, step.x


def _parts(program: Program) -> dict[Value, Place]:
    """Parts lie inside their whole, so concatenating and splitting move nothing."""
    places = {}
    for step in (*program.forward, *program.backward):
        if isinstance(step, Concatenate | Split):
            whole = step.out if isinstance(step, Concatenate) else step.grad
            first_channel = 0
            for part in step.parts:
                places[part] = Place(whole, first_channel)
                first_channel += part.shape.channels
    return places


def _outermost(value: Value, enclosing: Mapping[Value, Place]) -> Place:
    first_channel = 0
    while value in enclosing:
        value, offset = enclosing[value]
        first_channel += offset
    return Place(value, first_channel)
