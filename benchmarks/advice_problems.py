"""The problems of the advice benchmark. Each comes with the share of the way to the optimum that counts."""

import numpy as np
from scipy.stats import poisson

import headstart as hs
from headstart.problems.labels import Labels
from headstart.problems.tables.table import Table


def tabulated(name, shape, outcomes, discount, time_limit, *, start=(0,), shuffled=False):
    """A problem from `outcomes(state, action)`, which gives (probability, next state, reward, done)."""
    rows = [(state, action, *each) for state, action in np.ndindex(shape) for each in outcomes(state, action)]
    state, action, probability, next_state, reward, done = np.array(rows, float).T
    number = np.random.default_rng(0).permutation(shape[0]) if shuffled else np.arange(shape[0])
    table = Table.from_outcomes(
        shape,
        state=number[state.astype(int)],
        action=action,
        next_state=number[next_state.astype(int)],
        probability=probability,
        reward=reward,
        done=done,
        start=np.bincount(number[list(start)], minlength=shape[0]) / len(start),
    )
    states, actions = Labels.numbered("state", shape[0]), Labels.numbered("action", shape[1])
    return hs.Problem(name, states, actions, table, discount, time_limit)


def with_noise(outcomes, deviation):
    """The same outcomes with normal noise on each reward, in steps of half a deviation."""
    steps = np.arange(-8, 9) / 2
    chances = np.exp(-(steps**2) / 2) / np.exp(-(steps**2) / 2).sum()
    return [
        (probability * chance, to, reward + deviation * step, done)
        for probability, to, reward, done in outcomes
        for step, chance in zip(steps, chances, strict=True)
    ]


def slippery_moves(cell, action, side, slip, blocked=lambda row, column: False):
    """The chance of each next cell on a square grid, with `slip` to each side."""
    for turn, chance in ((0, 1 - 2 * slip), (1, slip), (3, slip)):
        down, right = ((-1, 0), (0, 1), (1, 0), (0, -1))[(action + turn) % 4]
        row, column = cell // side + down, cell % side + right
        is_open = 0 <= row < side and 0 <= column < side and not blocked(row, column)
        yield chance, row * side + column if is_open else cell


def four_rooms():
    def wall(row, column):
        return (row == 10 and column not in (5, 15)) or (column == 10 and row not in (5, 15))

    def outcomes(cell, action):
        return [(p, to, to == 440, to == 440) for p, to in slippery_moves(cell, action, 21, 0.1, wall)]

    return tabulated("four rooms", (441, 4), outcomes, 0.98, 400)


def garnet(states=100, actions=16, successors=3, *, seed=0, discount=0.9, noise=0.3):
    random = np.random.default_rng(seed)

    def outcomes(state, action):
        reward, chances = random.random(), random.dirichlet(np.ones(successors))
        targets = random.choice(states, successors, replace=False)
        return with_noise([(p, to, reward, False) for p, to in zip(chances, targets, strict=True)], noise)

    return tabulated("garnet", (states, actions), outcomes, discount, 100, start=range(states))


def river(length=20):
    """A small reward at the near end, and a large one that takes a long swim upstream."""

    def outcomes(state, action):
        back, on = max(state - 1, 0), min(state + 1, length - 1)
        if action == 0:
            return [(1, back, 0.005 * (state == 0), False)]
        return [(0.35, on, state == length - 1, False), (0.6, state, 0, False), (0.05, back, 0, False)]

    return tabulated("river", (length, 2), outcomes, 0.99, 200)


def lock(length=30, actions=4, slip=0.0):
    """Only one action leads on. Any other pays a little, and goes back to the start."""
    keys = np.random.default_rng(1).integers(actions, size=length)

    def outcomes(state, action):
        last = state == length - 1
        if action == keys[state]:
            return [(1 - slip, 0 if last else state + 1, 10 * last, last), (slip, 0, 0, False)]
        return [(1, 0, 0.01, False)]

    return tabulated("lock", (length, actions), outcomes, 0.98, 200, shuffled=True)


def bandits(contexts=20, arms=10):
    chances = np.random.default_rng(2).random((contexts, arms)) / 2

    def outcomes(context, arm):
        return [(chances[context, arm], 0, 1, True), (1 - chances[context, arm], 0, 0, True)]

    return tabulated("bandits", (contexts, arms), outcomes, 0.9, 10, start=range(contexts))


def inventory(room=20, largest_order=10):
    demands = poisson.pmf(np.arange(13), 4) / poisson.cdf(12, 4)

    def outcomes(stock, order):
        held = min(stock + order, room)
        costs = 2 * order + 3 * (order > 0) + 0.2 * held
        return [
            (p, max(held - sold, 0), 4 * min(sold, held) - costs, False) for sold, p in enumerate(demands)
        ]

    return tabulated("inventory", (room + 1, largest_order + 1), outcomes, 0.95, 100)


def noisy_grid():
    """A small prize nearby, a large one far off, and noise on every reward."""
    prizes = {18: 1, 80: 5}

    def outcomes(cell, action):
        moves = slippery_moves(cell, action, 9, 0.05)
        return with_noise([(p, to, prizes.get(to, 0), to in prizes) for p, to in moves], 0.2)

    return tabulated("noisy grid", (81, 4), outcomes, 0.97, 100)


def queue(room=25):
    """Choose a server's speed. Speed and waiting both cost."""

    def outcomes(waiting, speed):
        served, cost = 0.12 * (speed + 1), 0.3 * waiting + 0.25 * speed**2
        longer, shorter = min(waiting + 1, room), max(waiting - 1, 0)
        return [
            (0.35, longer, -cost, False),
            (served, shorter, -cost, False),
            (0.65 - served, waiting, -cost, False),
        ]

    return tabulated("queue", (room + 1, 5), outcomes, 0.98, 200)


def tree(depth=4, branches=4):
    """Nothing is paid before the leaves, and there with noise."""
    inner = (branches**depth - 1) // (branches - 1)
    prizes = np.random.default_rng(3).normal(size=inner * branches + 1)

    def outcomes(node, branch):
        child = node * branches + branch + 1
        return [(1, child, 0, False)] if child < inner else with_noise([(1, 0, prizes[child], True)], 0.5)

    return tabulated("tree", (inner, branches), outcomes, 1.0, 10, shuffled=True)


def minefield(side=14):
    goal = side * side - 1
    mines = set(np.random.default_rng(4).choice(np.arange(2, goal - 1), 20, replace=False))

    def outcomes(cell, action):
        return [
            (p, to, 50 if to == goal else -50 if to in mines else -1, to == goal or to in mines)
            for p, to in slippery_moves(cell, action, side, 0.05)
        ]

    return tabulated("minefield", (side * side, 4), outcomes, 0.99, 300, shuffled=True)


def repair(stages=15):
    """Run a machine that wears and may break down, service it, or replace it."""

    def outcomes(wear, action):
        if action == 0:
            breaks, worn = 0.002 * wear**2, min(wear + 1, stages - 1)
            earned, holds = 10 - 0.3 * wear, (1 - breaks) / 2
            return [(breaks, 0, -100, False), (holds, wear, earned, False), (holds, worn, earned, False)]
        return [(1, max(wear - 3, 0), -8, False)] if action == 1 else [(1, 0, -30, False)]

    return tabulated("repair", (stages, 3), outcomes, 0.97, 200)


def ring(states, usual, rare, chance, *, time_limit=None, discount=0.99, noise=0.0):
    """Both actions lead on round a ring. The first pays nothing; the second pays `usual`, or else `rare`."""

    def outcomes(state, action):
        on = (state + 1) % states
        plain = [(1 - chance, on, usual, False), (chance, on, rare, False)] if action else [(1, on, 0, False)]
        return with_noise(plain, noise) if noise else plain

    return tabulated("ring", (states, 2), outcomes, discount, time_limit)


def rare_ties(states=5, actions=3, chance=0.01):
    """All actions are the same, and seldom pay."""

    def outcomes(state, action):
        return [(chance, (state + 1) % states, 1, False), (1 - chance, (state + 1) % states, 0, False)]

    return tabulated("rare ties", (states, actions), outcomes, 0.99, None)


def far_sighted(discount, seed=0):
    """A random table without an end."""
    random = np.random.default_rng(seed)

    def outcomes(state, action):
        reward, targets = random.random(), random.choice(50, 4, replace=False)
        return [(p, to, reward, False) for p, to in zip(random.dirichlet(np.ones(4)), targets, strict=True)]

    return tabulated("far-sighted", (50, 4), outcomes, discount, None)


def thin_ice(length=12, chance=0.02):
    """Walk to the goal, or skate two cells at once over ice that seldom breaks. Only the goal pays."""

    def outcomes(cell, action):
        on = cell + 1 + action
        arrives = on >= length
        moved = (1 - chance * action, 0 if arrives else on, arrives, arrives)
        return [moved, (chance, 0, 0, True)] if action else [moved]

    return tabulated("thin ice", (length, 2), outcomes, 0.995, 100)


def trap(states=30, chance=0.005):
    """A ring whose paying action may lead to a pit, where every step costs and nothing ends."""

    def outcomes(state, action):
        on = (state + 1) % states
        if state == states:
            return [(1, states, -3, False)]
        return [(1 - chance, on, 1, False), (chance, states, 0, False)] if action else [(1, on, 0, False)]

    return tabulated("trap", (states + 1, 2), outcomes, 0.99, 300)


def gymnasium(name, discount, **options):
    return lambda: hs.load_problem(name, discount=discount, time_limit=200, **options)


MAIN = {
    "lake": (gymnasium("FrozenLake8x8-v1", 0.99), 0.95),
    "taxi": (gymnasium("Taxi-v4", 0.95), 0.99),
    "rainy taxi": (gymnasium("Taxi-v4", 0.95, is_rainy=True), 0.99),
    "slippery cliff": (gymnasium("CliffWalkingSlippery-v1", 0.97), 0.99),
    "four rooms": (four_rooms, 0.95),
    "garnet": (garnet, 0.95),
}
# These helped to choose the learner's design and constants too.
OTHER = {
    "river": (river, 0.95),
    "lock": (lock, 0.95),
    "slippery lock": (lambda: lock(15, 3, 0.1), 0.95),
    "bandits": (bandits, 0.9),
    "inventory": (inventory, 0.97),
    "noisy grid": (noisy_grid, 0.95),
    "maze": (lambda: hs.load_problem("maze"), 0.999),
    "undiscounted taxi": (gymnasium("Taxi-v4", 1.0), 0.99),
}
# These had no part in that, though the audit was checked on them.
HELD_OUT = {
    "queue": (queue, 0.99),
    "tree": (tree, 0.95),
    "minefield": (minefield, 0.95),
    "repair": (repair, 0.97),
    "dense garnet": (lambda: garnet(40, 5, 12, seed=5, discount=0.97, noise=0.1), 0.95),
}
# Rare large rewards, ties and a discount near 1, which tempt a learner away from right advice.
TEMPTING = {
    "rare disaster": (lambda: ring(100, 1, -300, 0.01), 0.95),
    "rarer disaster": (lambda: ring(30, 1, -1000, 0.003, time_limit=200), 0.95),
    "mild disaster": (lambda: ring(50, 1, -75, 0.02, time_limit=100, discount=0.95, noise=0.5), 0.95),
    "rare jackpot": (lambda: ring(20, -1, 300, 0.01), 0.95),
    "rare ties": (rare_ties, 0.95),
    "far-sighted": (lambda: far_sighted(0.99999), 0.95),
    "thin ice": (thin_ice, 0.95),
    "trap": (trap, 0.95),
}
# More of that kind, on which nothing was tuned.
FRESH = {
    "short ring": (lambda: ring(7, 2, -900, 0.005, time_limit=50, discount=0.9), 0.95),
    "noisy jackpot": (lambda: ring(40, -1, 500, 0.005, time_limit=300, noise=1.0), 0.95),
    "undiscounted ring": (lambda: ring(60, 1, -250, 0.01, time_limit=120, discount=1.0), 0.95),
    "thinner ice": (lambda: thin_ice(30, 0.012), 0.95),
    "noisy garnet": (lambda: garnet(30, 4, 3, seed=7, discount=0.99, noise=2.0), 0.95),
}
