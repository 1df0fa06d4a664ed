"""What the commands that patch a source tree share."""

import argparse

from kafl_fuzzer_horus.build import patching


def change_tree(args: argparse.Namespace, patch: patching.Patch, subject: str) -> bool:
    """Does what --dry-run and --uninstall ask. True if the patch is now in the tree."""
    if args.dry_run:
        print(patching.diff(args.tree, patch, reverse=args.uninstall), end="")
        return False
    changed = (patching.revert if args.uninstall else patching.apply)(args.tree, patch)
    state = "is out of" if args.uninstall else "is in"
    print(f"{subject} {state} {args.tree}; files changed: {len(changed)}.", flush=True)
    return not args.uninstall
