import re
import sys

import pytest
from campaign.watching import last_line, saved, status
from cluster.offline import KAFL, offline, scenario

from kafl_fuzzer_horus.examples.catalogue import prepare


@pytest.fixture
def work(qemu, tmp_path):
    prepare("planted")
    return tmp_path / "work"


def test_nodes_come_and_go(kafl, work):
    scenario("nodes_come_and_go", work)
    assert "slab-out-of-bounds Write in planted_store_label" in kafl("triage", "-w", work).stdout
    files, execs = saved(work), status(work)["execs"]
    kafl("fuzz", "--resume", "-w", work, "--abort-exec", 100)
    assert saved(work) >= files and status(work)["execs"] == execs + 100


def test_a_node_freezes_and_the_head_goes(kafl, work):
    scenario("a_node_freezes_and_the_head_goes", work)
    execs = status(work)["execs"]
    kafl("fuzz", "--resume", "-w", work, "--abort-exec", 100)
    assert status(work)["execs"] == execs + 100


def test_workers_leave_a_node_that_cannot_fuzz(guest, work):
    scenario("workers_leave_a_node_that_cannot_fuzz", work, guest("tiny"))


def test_a_signal_while_a_local_ray_starts_leaves_nothing(guest, work):
    scenario("a_signal_while_a_local_ray_starts", work, guest("tiny"), "SIGTERM")


def test_a_local_ray_listens_and_connects_on_loopback_only(guest, work, tmp_path):
    trace = ["strace", "-f", "--seccomp-bpf", "-o", tmp_path / "calls"]
    trace += ["-e", "trace=bind,connect,listen,sendto,execve", "-e", "signal=none", "-s", 200]
    target = ["--horus", "--kernel", guest("gates"), "--ray", "local", "-p", 2, "-w", work]
    done = offline(*trace, KAFL, "fuzz", *target, "--stop-on-finding", "--abort-time", "10m")
    assert "stopped at the first finding" in last_line(done)

    calls = (tmp_path / "calls").read_text(errors="replace")
    addresses = set(re.findall(r'(?:inet_addr\(|inet_pton\(AF_INET6, )"([^"]+)"', calls))
    assert "127.0.0.1" in str(addresses)
    assert addresses <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
    assert "dashboard/dashboard.py" not in calls


@pytest.mark.parametrize(
    ("address", "cause"),
    [
        ("127.0.0.1:9", "cannot reach Ray at 127.0.0.1:9: Connection refused"),
        ("ray://127.0.0.1:9", "takes HOST:PORT"),
        ("nonsense", "takes HOST:PORT"),
        ("auto", "cannot use Ray at auto"),
    ],
)
def test_a_wrong_address(work, address, cause):
    done = offline(KAFL, "fuzz", "--example", "planted", "-w", work, "--ray", address, timeout=60)
    assert done.returncode == 1 and cause in last_line(done)
    assert not work.exists()


def test_a_port_that_is_not_rays(work):
    assert "cannot use Ray at" in scenario("a_port_that_is_not_rays", work).splitlines()[-2]


def test_a_local_campaign_never_imports_ray(guest, work):
    arguments = ["fuzz", "--kernel", str(guest("tiny")), "-w", str(work), "--abort-exec", "100"]
    script = f"import sys; from kafl_fuzzer_horus.cli.main import main; main({arguments})"
    done = offline(sys.executable, "-c", f"{script}; print('ray' in sys.modules)")
    assert done.stdout.splitlines()[-1] == "False"
