"""SBML's mathematics as formulas. Calls of the model's own functions are written out."""

import math
from collections.abc import Mapping
from functools import reduce
from itertools import pairwise

import libsbml

from ..errors import DataError
from .formulas import (
    TIME,
    Formula,
    add,
    call,
    divide,
    multiply,
    negate,
    piecewise,
    subtract,
    truth,
    unary,
)

CONSTANTS: dict[int, Formula] = {
    libsbml.AST_NAME_TIME: TIME,
    libsbml.AST_NAME_AVOGADRO: 6.02214179e23,  # as SBML fixes it
    libsbml.AST_CONSTANT_PI: math.pi,
    libsbml.AST_CONSTANT_E: call("exp", 1.0),
    libsbml.AST_CONSTANT_TRUE: 1.0,
    libsbml.AST_CONSTANT_FALSE: 0.0,
}
# An operator has no name, and these functions go by several.
NAMES = {
    libsbml.AST_PLUS: "plus",
    libsbml.AST_MINUS: "minus",
    libsbml.AST_TIMES: "times",
    libsbml.AST_DIVIDE: "divide",
    libsbml.AST_POWER: "power",
    libsbml.AST_FUNCTION_POWER: "power",
    libsbml.AST_FUNCTION_LN: "ln",
    libsbml.AST_FUNCTION_LOG: "log",
    libsbml.AST_FUNCTION_ROOT: "root",
    libsbml.AST_FUNCTION_DELAY: "delay",
    libsbml.AST_FUNCTION_RATE_OF: "rateOf",
}
RELATIONS = {"lt": "<", "leq": "<=", "gt": ">", "geq": ">=", "eq": "==", "neq": "!="}


def _quotient(a: Formula, b: Formula) -> Formula:
    ratio = call("/", a, b)
    return multiply(call("sign", ratio), call("floor", call("abs", ratio)))


def _root(degree: Formula, a: Formula) -> Formula:
    if degree == 2.0:
        return call("sqrt", a)
    if isinstance(degree, float) and degree % 2 == 1:
        return multiply(call("sign", a), call("^", call("abs", a), divide(1.0, degree)))
    return call("^", a, divide(1.0, degree))


def _logical(head: str, items: list[Formula]) -> Formula:
    if len(items) > 1:
        return call(head, *items)
    return truth(items[0]) if items else float(head == "and")


def _apply(name: str, arguments: list[Formula]) -> Formula | None:
    match name, arguments:
        case "plus", _:
            return add(*arguments)
        case "times", _:
            return multiply(*arguments)
        case "minus", [a]:
            return negate(a)
        case "minus", [a, b]:
            return subtract(a, b)
        case "divide", [a, b]:
            return call("/", a, b)
        case "power", [a, b]:
            return call("^", a, b)
        case "root", [degree, a]:
            return _root(degree, a)
        case "log", [base, a]:
            return call("log10", a) if base == 10.0 else divide(call("log", a), call("log", base))
        case "quotient", [a, b]:
            return _quotient(a, b)
        case "rem", [a, b]:
            return subtract(a, multiply(b, _quotient(a, b)))
        case "min" | "max", [first, *others]:
            return call(name, *arguments) if others else first
        case "and" | "or", _:
            return _logical(name, arguments)
        case "xor", [first, *others]:
            return reduce(lambda a, b: call("!=", a, truth(b)), others, truth(first))
        case "xor", []:
            return 0.0
        case "implies", [a, b]:
            return call("or", call("not", a), b)
        case "piecewise", _:
            otherwise = arguments[-1] if len(arguments) % 2 else math.nan
            return piecewise(zip(arguments[::2], arguments[1::2], strict=False), otherwise)
        case "rateOf", [a]:
            return call("rateOf", a)
        case _ if name in RELATIONS:
            return _logical("and", [call(RELATIONS[name], *pair) for pair in pairwise(arguments)])
        case _, [a]:
            return unary(name, a)
    return None


def _number(node: libsbml.ASTNode) -> float:
    if node.getType() == libsbml.AST_REAL_E:  # libSBML's own product is not rounded correctly
        mantissa, _, exponent = repr(node.getMantissa()).partition("e")
        return float(f"{mantissa}e{node.getExponent() + int(exponent or 0)}")
    return float(node.getValue())


def translate(node: libsbml.ASTNode, model: libsbml.Model, scope: Mapping[str, Formula]) -> Formula:
    """`scope` says what each id means. A rate of change is left as a call of `rateOf`."""
    kind = node.getType()
    name = NAMES.get(kind) or node.getName()
    if kind in CONSTANTS:
        return CONSTANTS[kind]
    if node.isNumber():
        return _number(node)
    if kind == libsbml.AST_NAME:
        if name not in scope:
            raise DataError(f"'{name}' is not defined")
        return scope[name]
    arguments = [translate(node.getChild(i), model, scope) for i in range(node.getNumChildren())]
    if kind == libsbml.AST_FUNCTION:
        function = model.getFunctionDefinition(name)
        if not function or not function.getBody() or function.getNumArguments() != len(arguments):
            raise DataError(f"no function '{name}' of {len(arguments)} arguments is defined")
        bound = {function.getArgument(i).getName(): a for i, a in enumerate(arguments)}
        return translate(function.getBody(), model, bound)
    if (formula := _apply(name, arguments)) is None:
        raise DataError(f"the function '{name}' is not supported")
    return formula
