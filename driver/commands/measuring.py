"""The costs that have to be measured: on the exported model, or by a user's function. Only the driver measures."""

import math
from collections.abc import Collection

import numpy as np

from nsganet.driver.evolution.costing import Costing
from nsganet.driver.record.events import Calibration, Header, Measured
from nsganet.driver.settings.costs import EXPORTED
from nsganet.genome import Candidate, Genome, InputError, NetworkPlan, RunError, plan_network
from nsganet.workers.model.latency import cpu_name, onnx_latency
from nsganet.workers.model.metadata import export_metadata

from .choosing import CostFunctions

_CALIBRATION_SAMPLES = 24
_WIDEST_RANGE = (-1 / 3e30, -1 / 3e30)  # so that no model's metadata is longer


def check_metric_names(header: Header, names: Collection[str]) -> None:
    """An objective that is measured before training would silently hide a user's metric of the same name."""
    if taken := [name for name in header.measured_costs if name in header.settings.cost and name in names]:
        raise InputError(
            f"{taken[0]} is measured before training, so give your own metric another name, such as my_{taken[0]}, "
            "and make that the cost"
        )


class Measurer:
    def __init__(self, header: Header, functions: CostFunctions) -> None:
        self._header, self._space, self._functions = header, header.space, functions
        wanted = {*header.settings.cost, *header.settings.limits}
        self._exported = [name for name in EXPORTED if name in wanted and name not in functions]
        self._cpu = cpu_name() if "latency" in self._exported else None
        if missing := [name for name in header.measured_costs if name not in (*EXPORTED, *functions)]:
            raise InputError(f"this run's {missing[0]} came from a function: pass the same cost again, in Python")
        if header.calibration and header.calibration.cpu != self._cpu:
            raise InputError(
                f"this run's latencies were measured on {header.calibration.cpu or 'a device of your own'}, and can't "
                f"be mixed with those of {self._cpu or 'a function'}: resume it there, or start a new run from it"
            )

    def __call__(self, genome: Genome) -> dict[str, float]:
        if not self._exported and not self._functions:
            return {}
        genotype = self._space.decode(genome)
        plan = plan_network(genotype, self._header.scaffold)
        candidate = Candidate(-1, genome, genotype, plan.flops, plan.params)
        return self._of_export(plan) | {name: self._of_function(name, candidate) for name in self._functions}

    def calibration(self) -> Calibration | None:
        """Of the smallest network, and of others within the limits that arithmetic can check."""
        if not self._exported and not self._functions:
            return None
        costing, rng = Costing(self._header), np.random.default_rng(0)
        targets = np.geomspace(*costing.flops_range, _CALIBRATION_SAMPLES)
        drawn = self._space.sample(_CALIBRATION_SAMPLES, rng)
        genomes = [costing.cheapest.genome, *map(costing.shrunk, drawn, [rng] * len(drawn), targets)]
        return Calibration(cpu=self._cpu, samples=tuple(Measured(genome=each, costs=self(each)) for each in genomes))

    def _of_export(self, plan: NetworkPlan) -> dict[str, float]:
        if not self._exported:
            return {}
        from nsganet.workers.model.onnx_graph import onnx_model  # onnx takes long to load

        data, halves = self._header.data, [0.5] * plan.scaffold.in_channels
        names = data.class_names if data else tuple(map(str, range(plan.scaffold.classes)))
        content = onnx_model(plan, None, halves, halves, export_metadata(names, _WIDEST_RANGE))
        costs: dict[str, float] = {"bytes": len(content)}
        if "latency" in self._exported:
            costs["latency"] = round(1000 * onnx_latency(content), 5)
        return costs

    def _of_function(self, name: str, candidate: Candidate) -> float:
        try:
            cost = float(self._functions[name](candidate))
        except Exception as error:
            raise RunError(f"the cost function {name} failed: {type(error).__name__}: {error}") from error
        if not math.isfinite(cost):
            raise RunError(f"the cost function {name} returned {cost} for {candidate.genotype}")
        return cost
