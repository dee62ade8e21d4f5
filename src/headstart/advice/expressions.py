"""A heading that is a sum, difference or ratio of features, such as `stock + due_in_1`. No code is run."""

import ast
import math
import operator
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

_LONGEST = 300  # characters
_SIGNS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/"}
_TYPESET = str.maketrans("−–×÷", "--*/")


def _divide(above: Any, below: Any) -> Any:
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.divide(above, below)


_OPERATIONS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": _divide}


@dataclass(frozen=True)
class Expression:
    """In postfix order: an int is a feature's place, a float is a constant, and text is an operation.

    >>> Expression.parse("(Stock + due in 1) / 2", ["due_in_1", "stock"]).of([4, 6])
    np.float64(5.0)
    """

    terms: tuple[int | float | str, ...]

    @classmethod
    def parse(cls, heading: str, names: Sequence[str]) -> Self | None:
        """None unless the heading is arithmetic on these features."""
        text = heading.translate(_TYPESET)
        if len(text) > _LONGEST or not any(sign in text for sign in _OPERATIONS):
            return None
        for place in sorted(range(len(names)), key=lambda at: -len(names[at])):
            name = r"[\s_]*".join(map(re.escape, re.split(r"[\s_]+", names[place])))
            text = re.sub(rf"(?<![\w.]){name}(?![\w.])", f"_{place}_", text, flags=re.IGNORECASE)
        try:
            terms = tuple(_postfix(ast.parse(text.strip(), mode="eval").body))
        except (SyntaxError, ValueError):
            return None
        places = [term for term in terms if isinstance(term, int)]
        return cls(terms) if places and len(terms) > 1 and max(places) < len(names) else None

    @property
    def places(self) -> list[int]:
        return [term for term in self.terms if isinstance(term, int)]

    def of(self, values: Any) -> Any:
        """`values` has a number for each feature, or an array of them."""
        stack: list[Any] = []
        for term in self.terms:
            if isinstance(term, str):
                stack[-2:] = [_OPERATIONS[term](*stack[-2:])]
            else:
                stack.append(values[term] if isinstance(term, int) else term)
        return stack[0]


def _postfix(node: ast.expr) -> Iterator[int | float | str]:
    match node:
        case ast.BinOp(left, sign, right) if type(sign) in _SIGNS:
            yield from (*_postfix(left), *_postfix(right), _SIGNS[type(sign)])
        case ast.UnaryOp(ast.USub(), operand):
            yield from (0.0, *_postfix(operand), "-")
        case ast.Name(name) if re.fullmatch(r"_\d+_", name):
            yield int(name[1:-1])
        case ast.Constant(int(number) | float(number)) if math.isfinite(number):
            yield float(number)
        case _:
            raise ValueError
