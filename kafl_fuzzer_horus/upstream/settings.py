"""kAFL's settings: its own parser and config files, and then what Horus decides."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from kafl_fuzzer_horus.errors import HorusError
from kafl_fuzzer_horus.upstream.names import check_kafl, kafl
from kafl_fuzzer_horus.vm.config import MACHINES, VmConfig

# kAFL insists on all three programs, and by default looks for them through these variables.
_PROGRAMS = {"qemu_path": "QEMU_ROOT", "radamsa_path": "RADAMSA_ROOT", "ptdump_path": "LIBXDC_ROOT"}


def read_settings(words: Sequence[str]) -> Any:
    check_kafl()
    args = kafl("common.config:ConfigParserBuilder")()().parse_args(["fuzz", *words])
    kafl("common.config:update_from_namespace")(args)
    settings = kafl("common.config:settings")
    for key, variable in _PROGRAMS.items():
        if f"${variable}" in str(settings.get(key)) and variable not in os.environ:
            settings.set(key, None)
    return settings


def settle(settings: Any, vm: VmConfig, workdir: Path) -> None:
    settings.update(
        {
            "workdir": str(workdir),
            "horus": vm.horus,
            "redqueen": vm.horus or settings.redqueen,
            "qemu_path": str(vm.qemu),
            "qemu_base": settings.qemu_base.replace(MACHINES["pc"], MACHINES[vm.machine]),
            "machine": vm.machine,
        }
    )
    if vm.kernel:
        settings.update({"qemu_kernel": str(vm.kernel), "qemu_append": vm.kernel_command_line})
    if vm.initrd:
        settings.qemu_initrd = str(vm.initrd)
    try:
        kafl("common.config:validate")()
    except Exception as error:  # its validators raise whatever their conversions do
        raise HorusError(f"kAFL refuses its settings: {error}") from error
    kafl("common.logger:setup_basic_logging")(settings)
