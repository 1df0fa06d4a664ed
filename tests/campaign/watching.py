"""Starting, watching and reading campaigns from outside, as a user would."""

import json
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import psutil

from kafl_fuzzer_horus.stages.stages import stage_names

KAFL = Path(sys.executable).with_name("kafl")


def kafl_with(limits):
    """The command, with other values for constants, as in {"campaign.pool._AWAY_SECONDS": 1}."""
    script = f"""
from unittest.mock import patch
from kafl_fuzzer_horus.cli.main import main
for name, value in {limits}.items():
    patch("kafl_fuzzer_horus." + name, value).start()
exit(main())"""
    return [sys.executable, "-c", script] if limits else [KAFL]


def only(*names):
    """The flags that disable all other stages."""
    return [f"--disable={each}" for each in stage_names() if each not in names]


def status(workdir):
    return json.loads(subprocess.check_output([KAFL, "status", "--json", "-w", workdir]))


def titles(workdir):
    return {(finding["kind"], finding["title"]) for finding in status(workdir)["findings"]}


def last_line(done):
    return done.stderr.strip().splitlines()[-1]


def until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return result


def saved(workdir):
    """Each saved input's name, with its kind."""
    return {str(path.relative_to(workdir)) for path in workdir.glob("corpus/*/*")}


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def vms_in(workdir):
    """Each VM runs in a folder of the work directory."""
    processes = psutil.process_iter(["cwd"])
    return [each for each in processes if f"{workdir}/" in (each.info["cwd"] or "")]


class Campaign(psutil.Popen):
    def workers(self):
        return list(filter(is_alive, self.children()))

    def vms(self):
        return [vm for vm in self.children(recursive=True) if vm not in self.children()]


@contextmanager
def running(workdir, *arguments, limits=None, **options):
    """Yields once the campaign has saved an input and written its figures."""
    command = [*kafl_with(limits), "fuzz", "-w", workdir, *map(str, arguments)]
    stats = workdir / "stats"
    before = stats.exists() and stats.stat().st_mtime_ns
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with Campaign(command, **pipes, **options) as campaign:
        try:
            until(
                lambda: (
                    campaign.poll() is not None
                    or (stats.exists() and stats.stat().st_mtime_ns != before and saved(workdir))
                )
            )
            assert campaign.poll() is None, campaign.stdout.read()
            yield campaign
        finally:
            if campaign.poll() is None:
                campaign.kill()
    until(lambda: not vms_in(workdir))
