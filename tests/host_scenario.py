"""Tasks on a local Ray that may use 1.5 GiB. test_hosts.py runs this on a host that it has made awkward."""

import os
from types import SimpleNamespace

import grpc
import pytest

from nsganet.cluster import memory
from nsganet.cluster.connection import connected
from nsganet.cluster.pool.interface import PoolRequest
from nsganet.workers.host import gpu_share
from nsganet.workers.task import Result

LIMIT = 1536 << 20


class Job:
    reports_progress = False
    cpu_memory = 700 << 20
    description = "a look around"

    def __init__(self):
        self.data = bytes(8 << 20)  # more than /dev/shm holds

    def start(self, use_gpu):
        self.seen = {"use_gpu": use_gpu, "cards": os.environ["CUDA_VISIBLE_DEVICES"], "share": gpu_share()}
        return self

    def __call__(self, task, on_progress):
        return Result(task.key, self.seen | {"bytes": len(self.data)})


def main():
    memory.memory_limit = lambda: LIMIT
    with connected(None) as local:
        import ray

        from nsganet.cluster.pool.actor_pool import ActorPool

        resources = ray.cluster_resources()
        assert resources["memory"] + resources["object_store_memory"] < LIMIT
        pool = ActorPool(Job(), PoolRequest(device="cpu"), local, lambda message: None)
        pool.submit(SimpleNamespace(key=1))
        while not (results := pool.wait(remaining=10)):
            pass
        assert results[0].metrics == {"use_gpu": False, "cards": "", "share": 1, "bytes": 8 << 20}
        assert pool.size == len(pool.activities()) == 1

        without_token = grpc.insecure_channel(ray.get_runtime_context().gcs_address)
        with without_token, pytest.raises(grpc.RpcError, match="UNAUTHENTICATED"):
            without_token.unary_unary("/ray.rpc.NodeInfoGcsService/GetAllNodeInfo")(b"", timeout=60)


if __name__ == "__main__":
    main()
