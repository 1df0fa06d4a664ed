"""The bundled examples: what each one fuzzes, and all that `kafl fuzz` needs to start it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from kafl_fuzzer_horus.build import initramfs, needs, portable_vm
from kafl_fuzzer_horus.build.cache import cached_build
from kafl_fuzzer_horus.build.toolchain import require
from kafl_fuzzer_horus.errors import HorusError
from kafl_fuzzer_horus.examples import kernel as example_kernel
from kafl_fuzzer_horus.examples.seeds import compressed, fat, netlink, pldm, selinux, signed


@dataclass(frozen=True)
class Example:
    """A harness of agent/harnesses/ or, with `user_space`, of agent/user/examples/."""

    description: str
    seeds: Callable[[], list[bytes]] = list
    user_space: bool = False


@dataclass(frozen=True)
class PreparedExample:
    """An example whose files are all built. But for `seeds`, the fields are those of a Target."""

    kernel: Path
    initrd: Path | None
    harness: str | None
    seeds: list[bytes]
    vmlinux: Path | None
    memory_mb: int = 128


EXAMPLES: Mapping[str, Example] = {
    "planted": Example("a planted heap overflow behind two magic numbers and a string"),
    "x509": Example("the X.509 certificate parser", signed.certificates),
    "pe": Example("the signature check of PE images, with PKCS#7", signed.pe_images),
    "xz": Example("the XZ decompressor", compressed.xz_streams),
    "inflate": Example("the zlib decompressor", compressed.zlib_streams),
    "selinux": Example("the SELinux policy loader", selinux.policies),
    "pldm": Example("the parser of PLDM firmware images", pldm.packages),
    "netlink": Example("the routing socket, from user space", netlink.requests, user_space=True),
    "fat": Example(
        "mounting and reading a FAT image, from user space", fat.images, user_space=True
    ),
    "syscalls": Example(
        "programs of system calls, and a device with a planted bug", user_space=True
    ),
}


def prepare(name: str, *, for_portable_vm: bool = True) -> PreparedExample:
    """Build whatever the example lacks."""
    if name not in EXAMPLES:
        raise HorusError(f"there is no example '{name}'; there are: {', '.join(EXAMPLES)}")
    example = EXAMPLES[name]
    if not example_kernel.is_built():
        # The builds that follow the kernel's should not fail minutes from now.
        wanted = needs.EXAMPLE_KERNEL | (needs.USER_SPACE if example.user_space else {})
        wanted |= needs.vm() if for_portable_vm and not portable_vm.is_built() else {}
        require(f"The example {name}", wanted)
    products = example_kernel.example_kernel()
    return PreparedExample(
        kernel=products / "bzImage",
        initrd=_initrd(name) if example.user_space else None,
        harness=None if example.user_space else name,
        seeds=example.seeds(),
        vmlinux=products / "vmlinux",
    )


def _initrd(name: str) -> Path:
    def build(folder: Path) -> None:
        program = initramfs.USER_SOURCES / "examples" / f"{name}.c"
        (folder / "initrd").write_bytes(initramfs.pack(program))

    inputs = [initramfs.USER_SOURCES, *initramfs.USER_HEADERS]
    return cached_build(f"example-{name}", inputs, build) / "initrd"
