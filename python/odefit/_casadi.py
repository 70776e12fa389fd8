"""The graph that `export --to json` writes, in CasADi's symbols."""

import operator
from typing import Any

import casadi
import numpy as np

OPERATORS: dict[str, Any] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": operator.truediv,
    "min": casadi.fmin,
    "max": casadi.fmax,
    "abs": casadi.fabs,
    "pow": casadi.power,
    "step": lambda a: a >= 0,
    "positive": lambda a: a > 0,
    "if": casadi.if_else,
    "list": casadi.vertcat,
}
ACTIVATIONS: dict[str, Any] = {
    "swish": lambda a: a * (1 + casadi.tanh(a / 2)) / 2,  # as exp(-a) would overflow
    "tanh": casadi.tanh,
    "relu": lambda a: casadi.fmax(a, 0),
}


def _net(net: Any, features: Any) -> Any:
    """Each layer reads the one before, and then the standardised features that join there."""
    count = features.numel()
    shift, scale = np.array(net["units"]).T
    standard, values = (features - shift[:count]) / scale[:count], casadi.SX(0, 1)
    for layer in net["layers"]:
        weights = np.reshape(layer["weights"], (-1, len(layer["biases"])))
        joined = [standard[feature] for feature in layer["joined"]]
        values = casadi.mtimes(weights.T, casadi.vertcat(values, *joined)) + np.array(
            layer["biases"]
        )
        if layer is not net["layers"][-1]:
            values = ACTIVATIONS[net["activation"]](values)
    return values * scale[count:] + shift[count:]


def _look_up(table: Any, at: Any) -> Any:
    """Each segment adds its slope times the part of it that lies below `at`."""
    x, y = np.array(table["x"]), np.array(table["y"])
    covered = casadi.fmin(casadi.fmax(at - x[:-1], 0), np.diff(x))
    return y[0] + casadi.dot(casadi.SX(np.diff(y) / np.diff(x)), covered)


def _value(graph: Any, node: Any, operands: list[Any], variables: Any) -> Any:
    match node["op"]:
        case "number":
            return casadi.SX(float(node["value"]))
        case "variable":
            return variables[node["index"]]
        case "table":
            return _look_up(graph["tables"][node["index"]], *operands)
        case "net":
            return _net(graph["nets"][node["index"]], casadi.vertcat(casadi.SX(0, 1), *operands))
        case "output":
            return operands[0][node["index"]]
        case name:
            return (OPERATORS.get(name) or getattr(casadi, name))(*operands)


def _confined(state: Any, x: Any) -> Any:
    """Not by fmax and fmin, whose slope on the bound itself is a half."""
    if state["low"] is not None:
        x = casadi.if_else(x < state["low"], state["low"], x)
    if state["high"] is not None:
        x = casadi.if_else(x > state["high"], state["high"], x)
    return x


def _rate(state: Any, x: Any, rate: Any) -> Any:
    """A state that rests at a bound has the rate 0."""
    if state["low"] is not None:
        rate = casadi.if_else(casadi.logic_and(x <= state["low"], rate < 0), 0, rate)
    if state["high"] is not None:
        rate = casadi.if_else(casadi.logic_and(x >= state["high"], rate > 0), 0, rate)
    return rate


def function(graph: Any, outputs: bool) -> Any:
    states = graph["states"]
    t, x = casadi.SX.sym("t"), casadi.SX.sym("x", len(states))
    u = casadi.SX.sym("u", len(graph["inputs"]))
    variables = casadi.vertcat(*(_confined(state, x[i]) for i, state in enumerate(states)), t, u)
    values: list[Any] = []
    for node in graph["nodes"]:
        values.append(_value(graph, node, [values[at] for at in node["of"]], variables))
    if outputs:
        name, result = "outputs", [values[output["value"]] for output in graph["outputs"]]
    else:
        name = "rates"
        result = [_rate(state, x[i], values[state["rate"]]) for i, state in enumerate(states)]
    column = casadi.densify(casadi.vertcat(*result))
    return casadi.Function(name, [t, x, u], [column], ["t", "x", "u"], [name])
