"""A two-node Ray cluster on 127.0.0.1, which lasts until standard input closes. It prints its address.

For each line of input, it waits until both nodes are at work, then kills the head's worker and the whole other node.
"""

import sys
import time

import ray
from ray._private.node import Node
from ray.cluster_utils import Cluster

import psutil  # isort: skip  (Ray brings its own copy.)

# Even with the dashboard and usage statistics off, the dashboard's process asks the cloud metadata addresses where it
# is running, and tells Ray's makers that statistics are off. So it is not started at all.
assert callable(Node.start_api_server)
Node.start_api_server = lambda *_, **__: None
assert not ray._private.ray_constants.ENABLE_RAY_CLUSTER, "Ray would look for an outside address"


def at_work(node):
    raylet = psutil.Process(node.all_processes["raylet"][0].process.pid)
    try:
        return [child for child in raylet.children(recursive=True) if "_do_job" in "".join(child.cmdline()[:1])]
    except psutil.NoSuchProcess:
        return []


cluster, options = Cluster(), {"node_ip_address": "127.0.0.1", "include_log_monitor": False}
quick_to_notice = {"health_check_initial_delay_ms": 0, "health_check_period_ms": 200}
head = cluster.add_node(include_dashboard=False, no_monitor=True, _system_config=quick_to_notice, **options)
other = cluster.add_node(**options)
print(cluster.address, flush=True)
for _ in sys.stdin:
    deadline = time.monotonic() + 200
    while not ((workers := at_work(head)) and at_work(other)):
        assert time.monotonic() < deadline, "the two nodes never worked at the same time"
        time.sleep(0.005)
    workers[0].kill()
    cluster.remove_node(other, allow_graceful=False)
    print("killed", flush=True)
cluster.shutdown()
