"""Campaigns on a cluster of Ray nodes that are all on this machine. See offline.py."""

import os
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from unittest.mock import patch

import psutil
from campaign.watching import KAFL, is_alive, running, saved, status, until

from kafl_fuzzer_horus.cluster.connection import private_ray


@contextmanager
def cluster(head_cpus=0):
    """`add()` adds a node with one CPU, and with a cache of its own."""
    with (
        tempfile.TemporaryDirectory(prefix="ray") as folder,
        patch.dict(os.environ, RAY_TMPDIR=folder),
        private_ray(),
    ):
        from ray.cluster_utils import Cluster

        small = {"object_store_memory": 200 << 20}
        head = {"num_cpus": head_cpus, "include_dashboard": False, **small}
        nodes = Cluster(initialize_head=True, head_node_args=head)

        def add():
            cache = tempfile.mkdtemp(dir=folder)
            node = nodes.add_node(num_cpus=1, env_vars={"HORUS_CACHE": cache}, **small)
            return node, Path(cache)

        try:
            yield nodes, add
        finally:
            nodes.shutdown()


def busy_workers(work):
    return sum(worker["execs_per_sec"] > 0 for worker in status(work)["workers"])


def nodes_come_and_go(work):
    work = Path(work)
    with cluster() as (nodes, add):
        first, cache = add()
        target = ["--horus", "--example", "planted", "--ray", nodes.address, "-p", 2, "--log"]
        with running(work, *target) as campaign:
            assert list(cache.glob("shipped-kernel/results/*/content"))
            assert list(cache.glob("shipped-qemu/results/*/content/firmware/qboot.rom"))
            until(lambda: status(work)["findings"])
            add()
            until(lambda: busy_workers(work) == 2)

            files = saved(work)
            nodes.remove_node(first, allow_graceful=False)
            until(lambda: status(work)["restarts"] and busy_workers(work) == 1)
            # The survivor takes over the lost worker's share.
            for number in range(4):
                (work / f"imports/{number}").write_bytes(bytes(number))
            until(lambda: not any((work / "imports").iterdir()))
            third, _ = add()
            until(lambda: busy_workers(work) == 2)

            # A node that cannot fuzz does not stop the others.
            nodes.remove_node(third, allow_graceful=False)
            nodes.add_node(num_cpus=1, env_vars={"HORUS_CACHE": "/dev/null/cache"})
            until(lambda: "cannot fuzz" in (work / "kafl_fuzzer.log").read_text())
            until(lambda: busy_workers(work) == 1)

            campaign.send_signal(signal.SIGINT)
            output = campaign.communicate()[0]
            assert campaign.returncode == 0, output
            assert "waiting for a CPU: 1" in output and "nodes: 2, workers: 2" in output
        assert saved(work) >= files


def a_node_freezes_and_the_head_goes(work):
    work = Path(work)
    with cluster() as (nodes, add):
        add()
        target = ["--horus", "--example", "planted", "--ray", nodes.address]
        limits = {"cluster.link._FROZEN_SECONDS": 10, "cluster.pool._HEAD_SECONDS": 8}
        with running(work, *target, limits=limits) as campaign:
            (vm,) = (each for each in psutil.Process().children(True) if "qemu" in each.name())
            actor = vm.parent().parent()
            actor.suspend()
            until(lambda: not is_alive(actor) and not is_alive(vm), 180)
            until(lambda: status(work)["restarts"] and busy_workers(work), 180)

            files = saved(work)
            nodes.head_node.kill_gcs_server()
            output = campaign.communicate(timeout=180)[0]
            print(output)
            assert campaign.returncode == 1 and "Traceback" not in output
            assert "--resume carries on" in output.splitlines()[-1]
        assert saved(work) >= files


def workers_leave_a_node_that_cannot_fuzz(work, kernel):
    with cluster() as (nodes, add):
        nodes.add_node(num_cpus=2, env_vars={"HORUS_CACHE": "/dev/null/cache"})
        command = [KAFL, "fuzz", "--kernel", kernel, "-w", work, "--ray", nodes.address, "-p2"]
        alone = subprocess.run(command, capture_output=True, text=True, timeout=120)
        assert alone.returncode == 1 and "cannot fuzz" in alone.stderr

        add()
        add()
        for _ in range(3):
            with running(Path(work), "--purge", *command[2:]):
                until(lambda: busy_workers(work) == 2)


def a_signal_while_a_local_ray_starts(work, kernel, name):
    with tempfile.TemporaryDirectory() as folder:
        command = [KAFL, "fuzz", "--kernel", kernel, "-w", work, "--ray", "local"]
        with psutil.Popen(command, env=os.environ | {"TMPDIR": folder}) as campaign:
            family = until(lambda: campaign.children(recursive=True))
            until(lambda: any(Path(folder).glob("*/session_latest/sockets/*")))
            campaign.send_signal(signal.Signals[name])
            while campaign.poll() is None:
                with suppress(psutil.Error):
                    family = {*family, *campaign.children(recursive=True)}
                time.sleep(0.05)
        until(lambda: not any(map(is_alive, family)), 30)
        assert not any(Path(folder).iterdir())


def a_port_that_is_not_rays(work):
    with socket.create_server(("127.0.0.1", 0)) as server, private_ray():
        address = f"127.0.0.1:{server.getsockname()[1]}"
        command = [KAFL, "fuzz", "--example", "planted", "-w", work, "--ray", address]
        done = subprocess.run(command, capture_output=True, text=True, timeout=60)
        assert done.returncode == 1
        print(done.stderr)
