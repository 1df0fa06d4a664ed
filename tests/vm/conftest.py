from contextlib import ExitStack

import pytest
from vm.sanitized import sanitized_vm

from kafl_fuzzer_horus.vm.config import VmConfig
from kafl_fuzzer_horus.vm.machine import Vm


@pytest.fixture(scope="session", params=["release", "sanitized"])
def program(request, qemu):
    """Every test of the VM also runs on a build with our files under ASan and UBSan."""
    return qemu if request.param == "release" else sanitized_vm()


@pytest.fixture
def boot(program, guest):
    """`boot(name, *flags, **config)` gives a running VM. `vm` holds arguments for the Vm."""
    with ExitStack() as running:

        def start(name, *flags, vm=None, **config):
            config.setdefault("boot_timeout", 30)
            config.setdefault("kernel", name and guest(name, *flags))
            return running.enter_context(Vm(VmConfig(program, **config), **(vm or {})))

        yield start
