"""Formulas as trees, and their text in the language of equations."""

import math
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TypeAlias


@dataclass(frozen=True)
class Call:
    """An operator or a function of the language. `+`, `*`, `and` and `or` take any number."""

    head: str
    arguments: tuple["Formula", ...]


Formula: TypeAlias = float | str | Call

TIME = Call("t", ())


OR, AND, NOT, COMPARISON, SUM, PRODUCT, SIGN, POWER, ATOM = range(9)
COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
BINDING = {"or": OR, "and": AND, "+": SUM, "*": PRODUCT, "/": PRODUCT, "^": POWER}
BINDING |= dict.fromkeys(COMPARISONS, COMPARISON)
# As plain words, these could be read as an operator, or as part of dx/dt.
QUOTED = re.compile(r"and|or|not|dt\d*")


def call(head: str, *arguments: Formula) -> Formula:
    return Call(head, arguments)


def joined(head: str, items: Iterable[Formula], neutral: float) -> Formula:
    kept = [item for item in items if item != neutral]
    if kept and isinstance(kept[0], Call) and kept[0].head == head:
        kept[:1] = kept[0].arguments
    return Call(head, tuple(kept)) if len(kept) > 1 else kept[0] if kept else neutral


def add(*terms: Formula) -> Formula:
    return joined("+", terms, 0.0)


def multiply(*factors: Formula) -> Formula:
    return joined("*", factors, 1.0)


def negate(a: Formula) -> Formula:
    return -a if isinstance(a, float) else call("-", a)


def subtract(a: Formula, b: Formula) -> Formula:
    return add(a, negate(b))


def divide(a: Formula, b: Formula) -> Formula:
    """A factor that is the divisor's name cancels, as a compartment's size often does."""
    if isinstance(b, str) and isinstance(a, Call) and a.head == "*" and b in a.arguments:
        at = a.arguments.index(b)
        return multiply(*a.arguments[:at], *a.arguments[at + 1 :])
    return a if b == 1.0 or (a == 0.0 and isinstance(b, str)) else call("/", a, b)


def piecewise(pieces: Iterable[tuple[Formula, Formula]], otherwise: Formula) -> Formula:
    """The value of the first (value, condition) that holds."""
    for value, condition in reversed(list(pieces)):
        otherwise = value if condition == 1.0 else call("if", condition, value, otherwise)
    return otherwise


def truth(a: Formula) -> Formula:
    logical = isinstance(a, Call) and a.head in (*COMPARISONS, "and", "or", "not")
    return a if logical else call("!=", a, 0.0)


def _inverse(a: Formula) -> Formula:
    return call("/", 1.0, a)


def _area(a: Formula, shift: float) -> Formula:
    return call("log", add(a, call("sqrt", add(call("^", a, 2.0), shift))))


def _atanh(a: Formula) -> Formula:
    return divide(call("log", divide(add(1.0, a), subtract(1.0, a))), 2.0)


# Functions of one argument: those that the language has, and those that it spells out.
PLAIN = {"sin", "cos", "tan", "sinh", "cosh", "tanh", "asin", "acos", "atan"}
PLAIN |= {"exp", "log", "sqrt", "abs", "sign", "floor", "ceil", "not", "factorial"}
DERIVED: dict[str, Callable[[Formula], Formula]] = {
    "ln": lambda a: call("log", a),
    "ceiling": lambda a: call("ceil", a),
    "sec": lambda a: _inverse(call("cos", a)),
    "csc": lambda a: _inverse(call("sin", a)),
    "cot": lambda a: _inverse(call("tan", a)),
    "sech": lambda a: _inverse(call("cosh", a)),
    "csch": lambda a: _inverse(call("sinh", a)),
    "coth": lambda a: _inverse(call("tanh", a)),
    "asec": lambda a: call("acos", _inverse(a)),
    "acsc": lambda a: call("asin", _inverse(a)),
    "acot": lambda a: call("atan", _inverse(a)),
    "asinh": lambda a: _area(a, 1.0),
    "acosh": lambda a: _area(a, -1.0),
    "atanh": _atanh,
    "asech": lambda a: _area(_inverse(a), -1.0),
    "acsch": lambda a: _area(_inverse(a), 1.0),
    "acoth": lambda a: _atanh(_inverse(a)),
}


def unary(name: str, a: Formula) -> Formula | None:
    """None if there is no such function."""
    name = name.replace("arc", "a")
    return call(name, a) if name in PLAIN else DERIVED[name](a) if name in DERIVED else None


def parts(formula: Formula) -> Iterator[Formula]:
    yield formula
    if isinstance(formula, Call):
        for argument in formula.arguments:
            yield from parts(argument)


def names_in(formula: Formula) -> list[str]:
    return [part for part in parts(formula) if isinstance(part, str)]


def rewrite(formula: Formula, replace: Callable[[Formula], Formula | None]) -> Formula:
    """Puts `replace(part)` for each outermost part for which that is not None."""
    replaced = replace(formula)
    if replaced is not None or not isinstance(formula, Call):
        return formula if replaced is None else replaced
    arguments = [rewrite(argument, replace) for argument in formula.arguments]
    rebuild = {"+": add, "*": multiply}.get(formula.head)
    return rebuild(*arguments) if rebuild else call(formula.head, *arguments)


def number_text(value: float) -> str:
    short = f"{value:g}"
    return short if float(short) == value else repr(value).removesuffix(".0")


def _negated(formula: Formula) -> Formula | None:
    if isinstance(formula, float):
        return -formula if formula < 0 else None
    return formula.arguments[0] if isinstance(formula, Call) and formula.head == "-" else None


def _written(formula: Formula) -> tuple[str, int]:
    if isinstance(formula, str):
        return f'"{formula}"' if QUOTED.fullmatch(formula) else formula, ATOM
    if (positive := _negated(formula)) is not None:
        return "-" + text(positive, PRODUCT), PRODUCT
    if not isinstance(formula, Call):
        if math.isfinite(formula):
            return number_text(abs(formula)), ATOM
        return "0/0" if math.isnan(formula) else "1/0", PRODUCT
    head, arguments = formula.head, formula.arguments
    if not arguments:
        return head, ATOM
    if head == "not":
        return "not " + text(arguments[0], SUM), NOT
    if head not in BINDING:
        return f"{head}({', '.join(text(argument) for argument in arguments)})", ATOM
    binding = BINDING[head]
    written = text(arguments[0], binding + (binding in (COMPARISON, POWER)))
    for argument in arguments[1:]:
        if head == "+" and (positive := _negated(argument)) is not None:
            written += " - " + text(positive, PRODUCT)
        else:
            written += (head if binding > SUM else f" {head} ") + text(argument, binding + 1)
    return written, binding


def text(formula: Formula, least: int = OR) -> str:
    """In brackets if it binds more loosely than `least`."""
    written, binding = _written(formula)
    return written if binding >= least else f"({written})"
