"""Runs commands in a network of their own that has only loopback, so Ray can reach nothing else."""

import subprocess
import sys
from pathlib import Path

TESTS = Path(__file__).parents[1]
KAFL = Path(sys.executable).with_name("kafl")


def offline(*command, timeout=900):
    isolated = ["unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    done = subprocess.run(
        [*isolated, *map(str, command)], capture_output=True, text=True, timeout=timeout
    )
    assert "Traceback" not in done.stderr, done.stdout + done.stderr
    return done


def scenario(name, *arguments):
    """Calls that function of cluster/scenarios.py there."""
    call = f"import sys; sys.path.append({str(TESTS)!r}); from cluster import scenarios"
    done = offline(sys.executable, "-c", f"{call}; scenarios.{name}(*sys.argv[1:])", *arguments)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
