"""The guest of an earlier campaign, for the commands that run its inputs again."""

import argparse
from typing import TYPE_CHECKING

from kafl_fuzzer_horus.cli.config import Values, apply
from kafl_fuzzer_horus.cli.display import warn
from kafl_fuzzer_horus.cli.options import add_workdir, path, title_text
from kafl_fuzzer_horus.cli.saved_settings import relocated_values
from kafl_fuzzer_horus.cli.target import Target, add_target_options, names_guest, prepare_target
from kafl_fuzzer_horus.workdir.folder import WorkDir
from kafl_fuzzer_horus.workdir.guest_files import guest_changes

if TYPE_CHECKING:
    from kafl_fuzzer_horus.target.guest_code import GuestCode


def add_saved_target(parser: argparse.ArgumentParser) -> None:
    add_workdir(parser, _settle)
    parser.add_argument(
        "--modules",
        type=path,
        action="append",
        metavar="PATH",
        help="a .ko file with symbols, or a folder of them; repeatable",
    )
    parser.add_argument(
        "--ignore",
        type=title_text,
        action="append",
        metavar="TITLE",
        help="go on past warnings whose title has this text (default: the campaign's)",
    )
    add_target_options(parser)


def saved_target(args: argparse.Namespace, *, portable: bool = False) -> Target:
    """A guest that the flags describe in full needs no campaign."""
    if not names_guest(args):
        WorkDir.existing(args.workdir)
    if portable and args.qemu_path:
        warn("this needs the portable VM, so --qemu-path is not used; edges differ between VMs")
        args.qemu_path = None
    target = prepare_target(args)
    for change in guest_changes(WorkDir(args.workdir), target.vm):
        warn(change)
    return target


def guest_code(args: argparse.Namespace, target: Target) -> "GuestCode":
    from kafl_fuzzer_horus.target.guest_code import GuestCode

    return GuestCode(target.vm, target.vmlinux, args.modules or ())


def _choose_workdir(parser: argparse.ArgumentParser, args: argparse.Namespace) -> None:
    """With no -w, an input's own campaign comes before the default one."""
    file = getattr(args, "input", None)
    if own := file and WorkDir.around(file):
        args.workdir = own
        parser.set_defaults(workdir=own)
    if file and WorkDir.around(args.workdir):
        warn(f"with no -w, the guest's settings are those of the campaign in {args.workdir}")


def _settle(
    parser: argparse.ArgumentParser, args: argparse.Namespace, files: Values, variables: Values
) -> None:
    if args.workdir is parser.get_default("workdir"):
        _choose_workdir(parser, args)
    saved = relocated_values(args)
    apply(parser, saved or files | variables, literal=bool(saved))
    # So far `args` holds only what was typed. The campaign's symbols do not fit another kernel,
    # nor does its own guest mix with an example.
    if args.qemu_kernel or args.example:
        parser.set_defaults(vmlinux=None)
    if args.example:
        parser.set_defaults(qemu_kernel=None, qemu_initrd=None, harness=None)
    parser.set_defaults(ignore=parser.get_default("ignore") or [])
