"""Joins a Ray cluster, or starts a private one."""

import logging
import os
import secrets
import signal
import socket
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from typing import Any
from unittest.mock import patch
from urllib.parse import urlsplit

from kafl_fuzzer_horus.campaign.worker_process import stop_signals_calling
from kafl_fuzzer_horus.errors import HorusError
from kafl_fuzzer_horus.text import one_line

LOCAL = "local"

_CONNECT_SECONDS = 3
_OBJECT_STORE_BYTES = 1 << 30
# Ray reads its settings as it is imported. By default it tries for minutes.
_IMPATIENT = {
    "RAY_NUM_REDIS_GET_RETRIES": "1",
    "RAY_py_gcs_connect_timeout_s": str(_CONNECT_SECONDS),
}
_PRIVATE = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on Linux too, this means loopback only
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_AUTH_MODE": "token",  # other users of this machine can reach its ports
}


@contextmanager
def private_ray() -> Iterator[None]:
    """A Ray that is imported and started within stays on loopback, and reports to nobody."""
    with (
        patch.dict(os.environ, _PRIVATE, RAY_AUTH_TOKEN=secrets.token_hex()),
        # With the dashboard and reporting off, that server still asks cloud metadata addresses.
        patch("ray._private.node.Node.start_api_server"),
    ):
        yield


@contextmanager
def connected(address: str, workers: int) -> Iterator[None]:
    if not find_spec("ray"):
        raise HorusError("--ray needs Ray: pip install ray")
    options: dict[str, Any] = {"logging_level": logging.ERROR, "log_to_driver": False}
    with ExitStack() as cleanup:
        # Or a late call from another thread would start a Ray of its own, with none of this.
        cleanup.enter_context(patch.dict(os.environ, RAY_ENABLE_AUTO_CONNECT="0"))
        if address == LOCAL:
            cleanup.enter_context(private_ray())
            folder = tempfile.TemporaryDirectory(prefix="horus-ray-", ignore_cleanup_errors=True)
            options |= {"num_cpus": workers, "num_gpus": 0, "include_dashboard": False}
            options |= {"object_store_memory": _OBJECT_STORE_BYTES}
            options["_temp_dir"] = cleanup.enter_context(folder)
        else:
            _check_reachable(address)
            cleanup.enter_context(patch.dict(os.environ, _IMPATIENT))
        import ray

        cleanup.enter_context(stop_signals_calling(signal.default_int_handler))
        cleanup.callback(ray.shutdown)
        try:
            with _uninterrupted(), patch("ray._private.utils.set_sigterm_handler"):
                ray.init(address, **options)
        except Exception as error:  # Ray has no one class for these.
            raise HorusError(f"cannot use Ray at {address}: {error}") from error
        try:
            yield
        except ray.exceptions.RayError as error:
            raise HorusError(f"Ray failed: {one_line(str(error))}; --resume carries on") from error


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """A Ray that is stopped half started leaves processes and files behind."""
    held = []
    with stop_signals_calling(lambda number, _: held.append(number)):
        yield
    if held:
        raise KeyboardInterrupt


def _check_reachable(address: str) -> None:
    if address == "auto":
        return
    try:
        parts = urlsplit(f"//{address}")
        if not (parts.hostname and parts.port) or parts.netloc != address:
            raise ValueError
        socket.create_connection((parts.hostname, parts.port), _CONNECT_SECONDS).close()
    except ValueError:
        raise HorusError(f"--ray takes HOST:PORT, auto or local, not '{address}'") from None
    except OSError as error:
        raise HorusError(f"cannot reach Ray at {address}: {error.strerror or error}") from error
