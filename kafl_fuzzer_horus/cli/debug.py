"""`kafl debug`."""

import argparse
from collections import defaultdict
from collections.abc import Iterator, Sequence

from kafl_fuzzer_horus.cli.display import say
from kafl_fuzzer_horus.cli.saved_target import add_saved_target, guest_code, saved_target
from kafl_fuzzer_horus.coverage.operands import show_bytes, show_operands
from kafl_fuzzer_horus.errors import HorusError
from kafl_fuzzer_horus.inputs.formats import format_of
from kafl_fuzzer_horus.stages.redqueen.solver import Solver
from kafl_fuzzer_horus.stages.redqueen.stage import FieldRunner
from kafl_fuzzer_horus.symbols.elf import Symbols
from kafl_fuzzer_horus.target.values import path
from kafl_fuzzer_horus.vm.executor import standalone_executor
from kafl_fuzzer_horus.vm.machine import Vm
from redqueen import Analysis, Candidate, Encoding, Field, Log, analyse

EXAMPLE = "kafl debug --action redqueen -w work --input work/corpus/regular/payload_00001"


_CANDIDATES_MAX = 1 << 16
_CANDIDATES_SHOWN = 4


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--action", choices=["redqueen"], required=True, help="what to show")
    add("--input", type=path, required=True, metavar="FILE", help="the input to run")
    add("--symbols", dest="vmlinux", type=path, metavar="ELF", help="the same as --vmlinux")
    add_saved_target(parser)


def run(args: argparse.Namespace) -> int:
    if not args.input.is_file():
        raise HorusError(f"the input {args.input} is not a file")
    data = args.input.read_bytes()
    target = saved_target(args)
    config, symbols = target.vm, guest_code(args, target).kernel
    with Vm(config) as vm:
        payloads = format_of(vm)
        payload = payloads.load(data)
        runner = FieldRunner(payloads, standalone_executor(vm, payload))
        data = runner.show(payload)
        trace = runner.trace(data, "redq_trace")
        inspection = Solver(runner, seed=0).inspect(data)
    original = inspection.original
    analysis = analyse(
        original.sample,
        inspection.reference.sample,
        max_size=config.max_input,
        max_candidates=_CANDIDATES_MAX,
    )
    for line in _comparison_lines(original.log, analysis, symbols):
        say(line)
    say(
        f"{len(original.log):,} comparisons ({trace.dropped:,} dropped, {trace.capped:,} capped, "
        f"{original.log.skipped:,} malformed), {len(analysis.candidates):,} candidates"
    )
    for checksum in inspection.checksums.members:
        place = _offsets(checksum.offset, checksum.size)
        say(f"{place} is a checksum, tested at {_site(checksum.site, symbols)}")
    if len(original.data) > len(data):
        say(f"The input was padded with zeros to {len(original.data)} bytes; its path is the same")
    if not trace.path:
        say("The input crashes or times out, so it was not coloured: the offsets are guesses")
    if not symbols:
        say("For names and instructions, pass the kernel's symbols with --vmlinux")
    return 0


def _comparison_lines(log: Log, analysis: Analysis, symbols: Symbols | None) -> Iterator[str]:
    candidates = defaultdict(list)
    for candidate in analysis.candidates:
        candidates[candidate.comparison].append(candidate)
    unexplained = set(analysis.unexplained)
    # Multiboot needs a 32-bit ELF file even of 64-bit code.
    bits = 64 if any(each.width == 8 for each in log) else symbols.bits if symbols else 32
    for index, comparison in enumerate(log):
        instruction = symbols and symbols.instruction(comparison.site, bits)
        yield f"{_site(comparison.site, symbols)}  {instruction or comparison.kind.name.lower()}"
        yield f"    operands   {show_operands(comparison)}"
        if field := analysis.field(index):
            yield f"    {_source(field)}"
        elif index in unexplained:
            yield "    depends on the input in no plain way: left to the bit solver"
        yield from _candidate_lines(candidates[index])


def _site(address: int, symbols: Symbols | None) -> str:
    name = symbols and symbols.name(address)
    return f"{address:#x} {name}" if name else f"{address:#x}"


def _source(field: Field) -> str:
    verb = "follows" if field.follows else "resembles"
    return f"{verb:11}{_offsets(field.offset, field.size)}, {_encoding(field.encoding)}"


def _candidate_lines(candidates: Sequence[Candidate]) -> Iterator[str]:
    for each in candidates[:_CANDIDATES_SHOWN]:
        if each.encoding == Encoding.INPUT_LENGTH:
            edit = f"resize to {each.offset + len(each.inserted)} bytes"
        else:
            edit = f"{_offsets(each.offset, each.removed)} = {show_bytes(each.inserted)}"
        yield f"    candidate  {edit} ({each.rank.name.lower()})"
    if len(candidates) > _CANDIDATES_SHOWN:
        yield f"    and {len(candidates) - _CANDIDATES_SHOWN} more"


def _offsets(offset: int, size: int) -> str:
    return f"input[{offset}:{offset + size}]"


def _encoding(encoding: Encoding) -> str:
    return encoding.name.lower().replace("_", " ")
