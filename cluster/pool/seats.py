"""Reserving GPUs or cores as they come and go.

A seat is a placement group of one GPU or one core. One that can't be placed yet is the autoscaler's signal to add
a node, and it goes away with the driver. Workers that share a GPU sit in its seat, so Ray can't pack them unevenly.
"""

import math
import os
from collections.abc import Collection
from pathlib import Path
from typing import Any

import joblib
import ray
import yaml
from ray.util.placement_group import PlacementGroup, placement_group, placement_group_table, remove_placement_group
from ray.util.scheduling_strategies import PlacementGroupSchedulingStrategy

from nsganet.genome import InputError

from .interface import PoolRequest
from .worker import Seat

_LAUNCHER_CONFIG = "~/ray_bootstrap_config.yaml"  # `ray up` leaves it on the head
_PLACING_SECONDS = 0.2


class Seating:
    def __init__(self, request: PoolRequest, local: bool, worker_memory: int) -> None:
        self.seats: dict[Seat, PlacementGroup] = {}
        self._request, self._local, self._worker_memory = request, local, worker_memory
        self._nodes: dict[str, dict[str, Any]] = {}
        self._avoided: set[str] = set()
        self._expects_more_nodes = not local and _launcher_adds_nodes()
        self._survey()
        if local and request.device == "gpu" and not self._total("GPU"):
            raise InputError("device is gpu, but this machine has none that Ray can see")

    @property
    def uses_gpus(self) -> bool:
        if self._request.device != "auto":
            return self._request.device == "gpu"
        # Nodes that have died still count, and a head that is waiting for its first worker doesn't start on its own.
        had_gpus = any(node["Resources"].get("GPU") for node in self._nodes.values())
        return had_gpus or (self._expects_more_nodes and len(self._nodes) == 1)

    @property
    def workers_per_seat(self) -> int:
        if self.uses_gpus and self._request.workers_per_gpu:
            return self._request.workers_per_gpu
        # This machine won't grow, so workers beyond its GPUs or cores have to share them.
        return math.ceil((self._request.workers or 1) / self._seats_now()) if self._local else 1

    def size(self) -> int:
        """The workers asked for, or else those that fit now."""
        return self._request.workers or self._seats_now() * self.workers_per_seat

    def actor_options(self, seat: Seat) -> dict[str, Any]:
        resources = {"num_cpus": 0, "num_gpus": seat.share} if seat.is_gpu else {"num_cpus": seat.share}
        return resources | {"scheduling_strategy": PlacementGroupSchedulingStrategy(self.seats[seat], 0)}

    def is_alive(self, node: str) -> bool:
        self._survey()
        return bool(self._nodes.get(node, {}).get("Alive"))

    def host(self, node: str) -> str:
        return str(self._nodes[node]["NodeManagerAddress"])

    def usable_nodes(self) -> set[str]:
        kind = "GPU" if self.uses_gpus else "CPU"
        return {id for id, node in self._nodes.items() if node["Alive"] and node["Resources"].get(kind)}

    def waiting_for(self) -> str:
        kind = "GPU" if self.uses_gpus else "CPU"
        total = self._total(kind)
        if total:
            return f"waiting for a free {kind} with enough memory: the cluster's {total} are in use or set aside"
        hint = " (--device cpu trains on CPUs)" if self.uses_gpus else ""
        return f"waiting for a node with a {kind} to join the cluster{hint}"

    def update(self, wanted: int, avoid: Collection[str], occupied: Collection[Seat]) -> None:
        """Follow the cluster, and hold `wanted` seats, or what this machine has."""
        self._survey()
        wanted = min(wanted, self._seats_now()) if self._local else wanted
        self._locate()
        self._release_unusable(set(avoid))
        self._release_spare(wanted, occupied)
        new = [self._reserve() for _ in range(wanted - len(self.seats))]
        if new and self._local:  # they are placed in a moment, so their workers needn't wait for the next update
            new[-1].wait(_PLACING_SECONDS)
            self._locate()

    def close(self) -> None:
        for seat in list(self.seats):
            self._release(seat)

    def _locate(self) -> None:
        for seat, group in self.seats.items():
            if seat.node is None and (entry := placement_group_table(group))["state"] == "CREATED":
                seat.node = entry["bundles_to_node_id"][0]
                if seat.node not in self._nodes:
                    self._survey()

    def _release_unusable(self, avoid: set[str]) -> None:
        for seat in list(self.seats):
            is_gone = seat.node is not None and (seat.node in avoid or not self._nodes[seat.node]["Alive"])
            is_stale = seat.node is None and self._avoided != avoid  # it may yet land on a node to avoid
            if is_gone or is_stale or seat.is_gpu != self.uses_gpus:
                self._release(seat)
        self._avoided = avoid

    def _release_spare(self, wanted: int, occupied: Collection[Seat]) -> None:
        """Those that aren't placed go first."""
        spare = sorted((seat for seat in self.seats if seat not in occupied), key=lambda seat: seat.node is not None)
        for seat in spare[: max(len(self.seats) - wanted, 0)]:
            self._release(seat)

    def _reserve(self) -> PlacementGroup:
        bundle = {"GPU": 1.0} if self.uses_gpus else {"CPU": 1.0}
        if not self.uses_gpus and not self._local and self._worker_memory:
            bundle["memory"] = self._worker_memory
        selector = [{"ray.io/node-id": f"!in({','.join(self._avoided)})"}] if self._avoided else None
        group: PlacementGroup = placement_group([bundle], bundle_label_selector=selector)
        share = math.floor(1e4 / self.workers_per_seat) / 1e4  # Ray counts in 1/10,000s
        self.seats[Seat(self.uses_gpus, share)] = group
        return group

    def _release(self, seat: Seat) -> None:
        remove_placement_group(self.seats.pop(seat))

    def _survey(self) -> None:
        self._nodes = {node["NodeID"]: node for node in ray.nodes()}

    def _total(self, resource: str) -> int:
        return int(sum(node["Resources"].get(resource, 0) for node in self._nodes.values() if node["Alive"]))

    def _seats_now(self) -> int:
        if self.uses_gpus:
            return self._total("GPU")
        if not self._local or self._request.workers:
            return self._total("CPU")
        cores = min(self._total("CPU"), int(joblib.cpu_count()))  # a batch scheduler may allow fewer than Ray counts
        return max(1, min(cores, self._total("memory") // max(self._worker_memory, 1)))


def _launcher_adds_nodes() -> bool:
    path = Path(os.path.expanduser(_LAUNCHER_CONFIG))  # noqa: PTH111, since Path's own raises for a user with no home
    return os.access(path, os.R_OK) and bool(yaml.safe_load(path.read_text()).get("max_workers"))
