"""The forms that hook lines take in a Linux tree."""

import re

from kafl_fuzzer_horus.build.patching import Hook


def if_agent(lines: str) -> str:
    return f"#ifdef CONFIG_HORUS_AGENT\n{lines}\n#endif"


def calls(
    path: str,
    after_include: str,
    *hooks: tuple[str | None, str, str],
    header: str = "horus_hooks.h",
) -> list[Hook]:
    """Hooks, given as (function, anchor, statement), that run just before their anchors."""
    include = Hook(path, f"#include {re.escape(after_include)}", f"#include <linux/{header}>")
    return [
        include,
        *(
            Hook(path, anchor, if_agent(f"\t{statement}"), "before", function)
            for function, anchor, statement in hooks
        ),
    ]
