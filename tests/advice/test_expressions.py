import numpy as np
import pandas as pd
import pytest
from gymnasium.spaces import Dict, Discrete

import headstart as hs
from headstart.advice.expressions import Expression

NAMES = ["stock", "due_in_1"]


@pytest.mark.parametrize(
    ("heading", "value"),
    [
        ("stock + due_in_1", 9),
        ("Stock − due in 1", 3),
        ("stock/due_in_1", 2),
        ("-stock + 2 * (due_in_1 + 1)", 2),
    ],
)
def test_arithmetic(heading, value):
    assert Expression.parse(heading, NAMES).of([6, 3]) == value


@pytest.mark.parametrize(
    "heading",
    ["stock", "1 + 2", "stock + cash", "stock ** 9 ** 9", "stock + len('a')", "stock.real + 1", "_7_ + 1"],
)
def test_nothing_else_is_an_expression(heading):
    assert Expression.parse(heading, NAMES) is None


def test_a_sheet_may_test_a_sum_or_a_ratio():
    shop = hs.load_problem((Dict(stock=Discrete(6), due_in_1=Discrete(6)), Discrete(3)))
    sheet = pd.DataFrame({"stock + due_in_1": ["<4", "*", "*"], "stock / due_in_1": ["*", ">2", "*"]})
    chosen = hs.load_advice(sheet.assign(action=[2, 1, 0]), shop).action_weights(shop.legal).argmax(axis=1)
    stock, due = (shop.states.features[name].to_numpy() for name in NAMES)
    assert chosen.tolist() == np.select([stock + due < 4, stock > 2 * due], [2, 1]).tolist()
