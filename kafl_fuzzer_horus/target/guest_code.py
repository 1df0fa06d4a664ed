"""The ELF files of a guest: its kernel and its modules."""

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from pathlib import Path

from kafl_fuzzer_horus.errors import HorusError
from kafl_fuzzer_horus.symbols.elf import Symbols, find_elf
from kafl_fuzzer_horus.target.source_lines import source_lines
from kafl_fuzzer_horus.vm.config import VmConfig

MODULES_PLACED_MAX = 256

_PAGE = 4096
_MODULE_SPACE = range(0xFFFF_FFFF_A000_0000, 0xFFFF_FFFF_FF00_0000)
# Not all, because the kernel patches some instructions as it loads a module.
_MATCH_SHARE = 0.9
_MATCHES_MIN = 8


class GuestCode:
    def __init__(self, config: VmConfig, vmlinux: Path | None, modules: Sequence[Path]) -> None:
        """`modules` holds .ko files, and folders with them."""
        for path in modules:
            if not path.exists():
                raise HorusError(f"--modules: {path} does not exist")
        self._elf = vmlinux or (find_elf(config.kernel) if config.kernel else None)
        self._initrd = config.initrd
        self._named_modules = modules
        self._modules: dict[str, Symbols] = {}

    @cached_property
    def kernel(self) -> Symbols | None:
        return Symbols(self._elf) if self._elf else None

    def module(self, name: str) -> Symbols | None:
        if name not in self._modules and name in self._module_files:
            self._modules[name] = Symbols(self._module_files[name])
        return self._modules.get(name)

    @property
    def has_modules(self) -> bool:
        return bool(self._module_files)

    def place_modules(self, executed: Collection[int]) -> list[Symbols]:
        """Each module that ran, at the one address at which its instructions match `executed`."""
        unexplained = {address for address in executed if address in _MODULE_SPACE}
        placed = []
        for name in list(self._module_files)[:MODULES_PLACED_MAX]:
            module = self.module(name) if unexplained else None
            if module and (base := _best_base(module, unexplained)):
                placed.append(Symbols(module.file, base))
                unexplained = {at for at in unexplained if not placed[-1].function_at(at)}
        return placed

    def shorten(self, file: str) -> str:
        """As kernel developers write it: from the top of the source tree."""
        return file.removeprefix(self._source_root)

    @cached_property
    def _source_root(self) -> str:
        if not self.kernel:
            return ""
        starts = [function.start for function in self.kernel.functions_named("start_kernel")]
        files = [places[-1].file for places in source_lines(self.kernel, starts).values()]
        return files[0].removesuffix("init/main.c") if files else ""

    @cached_property
    def _module_files(self) -> dict[str, Path]:
        files: dict[str, Path] = {}
        for file in filter(Path.is_file, self._module_candidates()):
            files.setdefault(file.name.partition(".ko")[0].replace("-", "_"), file)
        return files

    def _module_candidates(self) -> Iterator[Path]:
        for path in self._named_modules:
            yield from sorted(path.rglob("*.ko")) if path.is_dir() else [path]
        if self._initrd:
            for pattern in ("*.ko", "*/*.ko"):
                yield from sorted(self._initrd.parent.glob(pattern))
        if self._elf and (order := self._elf.with_name("modules.order")).is_file():
            for name in order.read_text(errors="replace").split():
                yield (order.parent / name).with_suffix(".ko")


def _best_base(module: Symbols, executed: set[int]) -> int | None:
    """Nyx has no call by which a guest says where a module lies, so this tries each page."""
    functions = [
        function
        for function in module.functions
        if (section := module.section_at(function.start)) and not section.name.startswith(".init")
    ]
    starts = {
        instruction.address
        for function in functions
        for instruction in module.decode(function.start, function.size, module.bits)
    }
    size = max(starts, default=0) + 1
    pages = {address - address % _PAGE for address in executed}
    scores = []
    for base in {page - offset for page in pages for offset in range(0, size, _PAGE)}:
        end = base + size - size % -_PAGE
        inside = [address - base for address in executed if base <= address < end]
        matches = len(starts.intersection(inside))
        if matches >= max(_MATCHES_MIN, _MATCH_SHARE * len(inside)):
            scores.append((matches, base))
    return max(scores)[1] if scores else None
