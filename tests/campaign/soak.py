"""Resumes a campaign with two workers, and kills and freezes its processes at random.

For a long run: PYTHONPATH=tests python -m campaign.soak WORKDIR MINUTES
"""

import sys
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from random import Random

import psutil
from campaign.watching import is_alive, running, saved, status, until

MANAGER_LIVES = 5


def memory_mib(campaign):
    total = 0
    for process in [campaign, *campaign.children(recursive=True)]:
        with suppress(psutil.Error):
            total += process.memory_full_info().pss
    return total >> 20


def harass(campaign, random, report):
    victims, action = random.choice(["vms", "vms", "workers"]), random.choice(["kill", "suspend"])
    with suppress(psutil.NoSuchProcess, IndexError):
        getattr(random.choice(getattr(campaign, victims)()), action)()
        report[f"{victims}: {action}"] += 1


def soak(workdir, seconds, pause):
    random, report, peaks = Random(1), Counter(), []
    files, earlier = saved(workdir), status(workdir)
    for _ in range(MANAGER_LIVES):
        with running(workdir, "--resume", "-p", 2) as campaign:
            end, peak = time.monotonic() + seconds / MANAGER_LIVES, 0
            while time.monotonic() < end:
                time.sleep(random.uniform(0, 2 * pause))
                assert campaign.poll() is None, campaign.stdout.read()
                peak = max(peak, memory_mib(campaign))
                harass(campaign, random, report)
            family = campaign.children(recursive=True)
            files |= saved(workdir)
        until(lambda family=family: not any(map(is_alive, family)))
        report["manager kills"] += 1
        peaks.append(peak)

        now = status(workdir)
        assert saved(workdir) >= files
        assert all(now[key] >= earlier[key] for key in ("execs", "edges", "corpus", "seconds"))
        assert now["findings"][: len(earlier["findings"])] == earlier["findings"]
        assert not any(each["title"].startswith("QEMU") for each in now["findings"])
        earlier = now
    figures = {key: earlier[key] for key in ("execs", "edges", "corpus", "restarts")}
    return {**report, **figures, "peak MiB in each life": peaks}


if __name__ == "__main__":
    print(soak(Path(sys.argv[1]).absolute(), 60 * float(sys.argv[2]), pause=10))
