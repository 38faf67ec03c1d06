"""A real Ray cluster of several nodes on this machine. Only for use without a network: see tests/offline."""

import contextlib

import psutil

from nsganet.cluster.environment import environment
from nsganet.cluster.local import SYSTEM_CONFIG, own_token
from nsganet.cluster.ray_patches import private_node, watched_start

_NODE = {"object_store_memory": 100 << 20, "node_ip_address": "127.0.0.1"}
# A killed node is noticed in seconds. Each check still waits Ray's 10 s, so a slow or frozen one isn't taken for dead.
_CHECKS = {"health_check_initial_delay_ms": 500, "health_check_period_ms": 500}


class Nodes:
    def __init__(self, cluster):
        self._cluster = cluster
        self.address = cluster.address
        self.workers = []

    def add(self, cpus=1, gpus=0):
        with private_node(), watched_start({}):
            self.workers.append(self._cluster.add_node(wait=False, num_cpus=cpus, num_gpus=gpus, **_NODE))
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
    """It has ports and a token of its own, so several can run at once."""
    with (
        environment(RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0", RAY_USAGE_STATS_ENABLED="0", RAY_worker_niceness="0"),
        own_token(),
    ):
        from ray.cluster_utils import Cluster

        head = _NODE | {"num_cpus": head_cpus, "include_dashboard": False, "_system_config": SYSTEM_CONFIG | _CHECKS}
        with private_node(), watched_start({}):
            cluster = Cluster(initialize_head=True, head_node_args=head)
        nodes = Nodes(cluster)
        try:
            yield nodes
        finally:
            for node in list(nodes.workers):
                nodes.kill(node)
            cluster.shutdown()
