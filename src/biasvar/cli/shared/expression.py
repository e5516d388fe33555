"""A typed formula as a function of X. Only arithmetic and a list of functions are understood."""

import ast
import re
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
from scipy.special import expit

from biasvar.errors import InputError, unknown_name
from biasvar.numerics.arrays import FloatArray

_LONGEST = 1000
_COLUMN = re.compile(r"x(0|[1-9]\d?)?")
_CONSTANTS = {"pi": np.pi, "e": np.e}
_UNARY = "abs sqrt exp log log2 log10 log1p sin cos tan arctan sinh cosh tanh sign floor ceil sinc"
# Each function, and how many arguments it takes.
_FUNCTIONS: dict[str, tuple[Any, int]] = {
    **{name: (getattr(np, name), 1) for name in _UNARY.split()},
    "sigmoid": (expit, 1),
    **dict.fromkeys(["min", "minimum"], (np.minimum, 2)),
    **dict.fromkeys(["max", "maximum"], (np.maximum, 2)),
    "where": (np.where, 3),
    "clip": (np.clip, 3),
}
_OPERATORS: dict[type, Any] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.FloorDiv: np.floor_divide,
    ast.Mod: np.mod,
    ast.Pow: np.power,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
}


@dataclass(frozen=True)
class Expression:
    """`x` (or `x0`) is the first column, `x1` the second, and so on."""

    text: str
    option: str
    tree: ast.expr

    @staticmethod
    def read(text: str, option: str) -> Expression:
        if "^" in text:
            raise InputError(
                f'Powers are written **, not ^. Use {option} "{text.replace("^", "**")}".'
            )
        if len(text) > _LONGEST:
            raise InputError(f"{option} is over the limit of {_LONGEST:,} characters. Shorten it.")
        try:
            expression = Expression(text, option, ast.parse(text.strip(), mode="eval").body)
            expression(np.ones((1, 100)))
        except SyntaxError, RecursionError, OverflowError:
            raise InputError(
                f'Cannot read {option} "{text}". Write every * and close every bracket, '
                'as in "0.5*x**2 - sin(3*x)".'
            ) from None
        return expression

    @property
    def columns(self) -> set[int]:
        names = (node.id for node in ast.walk(self.tree) if isinstance(node, ast.Name))
        return {int(name[1:] or 0) for name in names if _COLUMN.fullmatch(name)}

    def __call__(self, X: FloatArray) -> FloatArray:
        with np.errstate(all="ignore"):  # a Truth refuses what is not finite
            return self._value(self.tree, X) + np.zeros(len(X))

    def _value(self, node: ast.expr, X: FloatArray) -> FloatArray:
        def apply(function: Any, *parts: ast.expr) -> FloatArray:
            return np.asarray(function(*(self._value(part, X) for part in parts)), np.float64)

        match node:
            case ast.Constant(int(number) | float(number)):
                return np.asarray(float(number))
            case ast.Name(name) if _COLUMN.fullmatch(name):
                return X[:, int(name[1:] or 0)]
            case ast.Name(name) | ast.Attribute(ast.Name("np"), name):
                if name not in _CONSTANTS:
                    raise InputError(
                        f'{self.option} names "{name}". Use x (or x0, x1, ... up to x99), pi or e.'
                    )
                return np.asarray(_CONSTANTS[name])
            case ast.UnaryOp(op, operand) if type(op) in _OPERATORS:
                return apply(_OPERATORS[type(op)], operand)
            case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
                return apply(_OPERATORS[type(op)], left, right)
            case ast.Compare(left, ops, others) if all(type(op) in _OPERATORS for op in ops):
                links = zip(ops, [left, *others], others, strict=False)
                return reduce(np.multiply, (apply(_OPERATORS[type(op)], *ab) for op, *ab in links))
            case ast.Call(ast.Name(name) | ast.Attribute(ast.Name("np"), name), arguments, []):
                if name not in _FUNCTIONS:
                    raise unknown_name(f"function for {self.option} called", name, _FUNCTIONS)
                function, count = _FUNCTIONS[name]
                if len(arguments) != count:
                    raise InputError(f"In {self.option}, give {name}() {count} argument(s).")
                return apply(function, *arguments)
        raise InputError(
            f'{self.option} cannot hold "{ast.unparse(node)}". Use numbers, x, + - * / ** % < >, '
            "and functions such as sin, exp, log, sqrt, abs, max and where."
        )
