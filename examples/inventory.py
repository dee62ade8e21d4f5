"""Does a shop's reorder rule help a learner? The simulator runs compiled."""

import headstart as hs


class Shop(hs.Simulator):
    """Each morning the shop orders stock, which comes at once. Weekends are busier."""

    shelf: int = 20
    demand: tuple[float, ...] = (3.0, 3.0, 3.0, 3.0, 4.0, 8.0, 6.0)  # the mean, from Monday to Sunday
    price: float = 4.0
    unit_cost: float = 2.0
    delivery_cost: float = 6.0
    holding_cost: float = 0.25

    def states(self):
        return {"stock": range(self.shelf + 1), "day": ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]}

    def actions(self):
        return {"order": range(self.shelf + 1)}

    def is_legal(self, state, order):
        stock, _ = state
        return stock + order <= self.shelf

    def reset(self, random):
        return random.integers(self.shelf + 1), 0

    def step(self, state, order, random):
        stock, day = state
        sold = min(stock + order, random.poisson(self.demand[day]))
        left = stock + order - sold
        costs = self.unit_cost * order + self.delivery_cost * (order > 0) + self.holding_cost * left
        return (left, (day + 1) % 7), self.price * sold - costs, False


def reorder_rule(state):
    """Below 5 in stock, order up to 12."""
    stock, _ = state
    return 12 - stock if stock < 5 else 0


if __name__ == "__main__":
    problem = hs.load_problem(Shop(), discount=0.95, time_limit=91)
    advice = hs.load_advice(reorder_rule, problem)
    print(hs.compare(problem, advice, steps=20_000, seeds=10))
