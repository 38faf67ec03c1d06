"""A real Ray cluster of several nodes on this machine. Only for use without a network: see tests/offline."""

import contextlib
import os
from unittest import mock

import psutil


class Nodes:
    def __init__(self, cluster):
        self._cluster = cluster
        self.address = cluster.address
        self.workers = []

    def add(self, cpus=1, gpus=0):
        self.workers.append(
            self._cluster.add_node(wait=False, num_cpus=cpus, num_gpus=gpus, object_store_memory=100 << 20)
        )
        return self.workers[-1]

    def processes(self, node):
        roots = [psutil.Process(info.process.pid) for infos in node.all_processes.values() for info in infos]
        return [process for root in roots for process in (root, *root.children(recursive=True))]

    def kill(self, node):
        """As a power cut would."""
        self.workers.remove(node)
        for process in self.processes(node):
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        self._cluster.remove_node(node, allow_graceful=False)

    def kill_head(self):
        self._cluster.head_node.kill_all_processes(check_alive=False, allow_graceful=False, wait=True)


@contextlib.contextmanager
def running_cluster(head_cpus=0):
    with mock.patch.dict(os.environ, RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0", RAY_USAGE_STATS_ENABLED="0"):
        from ray.cluster_utils import Cluster

        head = {"num_cpus": head_cpus, "include_dashboard": False, "object_store_memory": 100 << 20}
        with mock.patch("ray._private.node.Node.start_api_server"):
            cluster = Cluster(initialize_head=True, head_node_args=head | {"node_ip_address": "127.0.0.1"})
        nodes = Nodes(cluster)
        try:
            yield nodes
        finally:
            for node in list(nodes.workers):
                nodes.kill(node)
            cluster.shutdown()
