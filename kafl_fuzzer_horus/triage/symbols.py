"""Names and instructions at guest addresses, from the guest's ELF file."""

import mmap
from bisect import bisect_right
from pathlib import Path

import capstone
from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile
from elftools.elf.sections import SymbolTableSection

from kafl_fuzzer_horus.errors import HorusError

_INSTRUCTION_BYTES_MAX = 15


def find_elf(kernel: Path) -> Path | None:
    """The kernel itself, or the vmlinux beside a bzImage or at the top of its build folder."""
    for file in (kernel, kernel.with_name("vmlinux"), kernel.parent / "../../../vmlinux"):
        if file.is_file():
            with file.open("rb") as stream:
                if stream.read(4) == b"\x7fELF":
                    return file
    return None


class Symbols:
    def __init__(self, file: Path) -> None:
        with file.open("rb") as stream:
            try:
                elf = ELFFile(stream)
                self._segments = [
                    (each["p_vaddr"], each["p_filesz"], each["p_offset"])
                    for each in elf.iter_segments("PT_LOAD")
                ]
                self._functions = sorted(
                    (symbol["st_value"], symbol["st_size"], symbol.name)
                    for section in elf.iter_sections()
                    if isinstance(section, SymbolTableSection)
                    for symbol in section.iter_symbols()
                    if symbol["st_info"]["type"] == "STT_FUNC"
                )
            except ELFError as error:
                raise HorusError(f"{file} is not a usable ELF file: {error}") from error
            self._image = mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)
        self.bits: int = elf.elfclass

    def name(self, address: int) -> str | None:
        """Such as `asn1_ber_decoder+0x1f`."""
        index = bisect_right(self._functions, address, key=lambda function: function[0])
        if not index:
            return None
        start, size, name = self._functions[index - 1]
        return f"{name}+{address - start:#x}" if address < start + size else None

    def instruction(self, address: int, bits: int) -> str | None:
        mode = capstone.CS_MODE_64 if bits == 64 else capstone.CS_MODE_32
        for start, size, offset in self._segments:
            if start <= address < start + size:
                at = offset + address - start
                code = self._image[at : at + _INSTRUCTION_BYTES_MAX]
                decoder = capstone.Cs(capstone.CS_ARCH_X86, mode)
                for _, _, mnemonic, operands in decoder.disasm_lite(code, address, 1):
                    return f"{mnemonic} {self._callee(mnemonic, operands) or operands}"
        return None

    def _callee(self, mnemonic: str, operands: str) -> str | None:
        if mnemonic != "call" or not operands.startswith("0x"):
            return None
        name = self.name(int(operands, 16))
        return name and name.removesuffix("+0x0")
