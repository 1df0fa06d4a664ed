"""Working out which other kernel options one needs, from what kconfig_dump.c prints."""

import difflib
import json
from collections.abc import Collection, Iterable, Iterator
from typing import Any, NamedTuple

NO, MODULE, YES = range(3)

# It lifts dependencies on hardware that the guest lacks, so it is the last resort.
_LAST_RESORT = "COMPILE_TEST"
_LAST_RESORT_COST = 1000

Expression = list[Any]  # an operator, the present value, then the operands
Plan = list[str]  # the options to set to y, each after those that it needs


class Option(NamedTuple):
    name: str
    value: int
    prompts: list[Expression]  # when each is shown, and the option can thus be set
    defaults: list[tuple[Expression, Expression]]  # each one's condition and value
    selected_by: Expression | None


class Options:
    """A configured tree's options. Plans only ever turn options on, and none of `kept_off`."""

    def __init__(self, lines: Iterable[str], kept_off: Collection[str] = ()) -> None:
        options = (Option(**json.loads(line)) for line in lines)
        self._options = {option.name: option for option in options}
        self._kept_off = kept_off
        self._plans: dict[tuple[str, int], Plan | None] = {}

    def needed_by(self, name: str, value: str) -> Plan | None:
        """The few options that must be on for NAME=VALUE to hold; None if none would do."""
        if name not in self._options or value == "n":
            return None
        if value not in ("y", "m"):
            return _cheapest(self._meet(prompt, MODULE) for prompt in self._options[name].prompts)
        plan = self._turn_on(name, YES if value == "y" else MODULE)
        plan = _both(self._turn_on("MODULES", YES) if value == "m" else [], plan)
        return plan and [other for other in plan if other != name]

    def obstacle(self, name: str, value: str) -> str:
        """Why NAME=VALUE does not hold."""
        option = self._options.get(name)
        if not option:
            alike = difflib.get_close_matches(name.upper(), self._options, cutoff=0.8)
            return "this kernel has no such option" + f"; like it: {', '.join(alike)}" * bool(alike)
        if value == "n" or (value == "m" and option.value == YES):
            terms = _terms(option.selected_by, "||") if option.selected_by else []
            selecting = [_text(next(_terms(term, "&&"))) for term in terms if term[1]]
            if selecting:
                return f"it is selected by {', '.join(selecting)}"
        if not option.prompts:
            return "it has no prompt, and only follows from other options"
        if unmet := self._unmet(option):
            return f"it needs {unmet}"
        return "the kernel does not take that value for it, or not with the other options"

    def _unmet(self, option: Option) -> str:
        """The first dependency that no plan meets, followed to its cause."""
        for term in _terms(option.prompts[0], "&&"):
            if self._meet(term, MODULE) is None:
                other = self._options.get(term[2]) if term[0] == "symbol" else None
                cause = self._unmet(other) if other and other.prompts else ""
                return _text(term) + f", which needs {cause}" * bool(cause)
        return ""

    def _turn_on(self, name: str, level: int) -> Plan | None:
        option = self._options.get(name)
        if not option or name in self._kept_off:
            return None
        if option.value >= level:
            return []
        if (name, level) not in self._plans:
            self._plans[name, level] = None  # in case it leads back to itself
            self._plans[name, level] = self._by_prompt(option, level) or self._by_others(
                option, level
            )
        return self._plans[name, level]

    def _by_prompt(self, option: Option, level: int) -> Plan | None:
        shown = _cheapest(self._meet(prompt, level) for prompt in option.prompts)
        return _both(shown, [option.name])

    def _by_others(self, option: Option, level: int) -> Plan | None:
        plans = [_both(self._meet(a, level), self._meet(b, level)) for a, b in option.defaults]
        selected = [self._meet(option.selected_by, level)] if option.selected_by else []
        # An empty plan would have worked already: an earlier default is in its way.
        return _cheapest(plan for plan in [*plans, *selected] if plan)

    def _meet(self, expression: Expression, level: int) -> Plan | None:
        if expression[1] >= level:
            return []
        match expression:
            case ["symbol", _, "m"]:
                return self._turn_on("MODULES", YES) if level == MODULE else None
            case ["symbol", _, name]:
                return self._turn_on(name, level)
            case ["=", _, name, "y"] | ["!=", _, name, "n"]:
                return self._turn_on(name, YES)
            case ["&&", _, left, right]:
                return _both(self._meet(left, level), self._meet(right, level))
            case ["||", *_]:
                return _cheapest(self._meet(term, level) for term in _terms(expression, "||"))
        return None


def _both(first: Plan | None, second: Plan | None) -> Plan | None:
    return None if first is None or second is None else list(dict.fromkeys(first + second))


def _cheapest(plans: Iterable[Plan | None]) -> Plan | None:
    possible = (plan for plan in plans if plan is not None)
    return min(
        possible,
        key=lambda plan: len(plan) + _LAST_RESORT_COST * (_LAST_RESORT in plan),
        default=None,
    )


def _terms(expression: Expression, operator: str) -> Iterator[Expression]:
    pending = [expression]
    while pending:
        term = pending.pop()
        if term[0] == operator:
            pending += term[:1:-1]
        else:
            yield term


def _text(expression: Expression) -> str:
    match expression:
        case ["symbol", _, name]:
            return str(name)
        case ["!", _, operand]:
            return f"!{_text(operand)}"
        case ["&&" | "||" as operator, *_]:
            return "(" + f" {operator} ".join(map(_text, _terms(expression, operator))) + ")"
        case [operator, _, left, right]:
            return f"{left}{operator}{right}"
    return "a number or version to be another"
