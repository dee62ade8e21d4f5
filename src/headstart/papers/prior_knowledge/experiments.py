"""The three experiments. Each is a sweep of Q-learning over the strength of a prior."""

from dataclasses import dataclass
from typing import Self

import numpy as np

import headstart as hs
from headstart.papers.prior_knowledge import published

PLAYS = 10  # in Gamble, an agent's score is its final wealth summed over this many greedy plays
ROUTES = {
    1: "RRDDRDDRDDLLDDRRRURRRD",
    2: "RRDDRRRDDLDDLLDDRRRURRRD",
    3: "RRDDRRRURURRDDLDLLDLDDLLDDRRRURRRD",
}
MAZE_EPISODES = 3000

_ADVISED_MOVES = {1: 7, 2: 8, 3: 11}  # about a third of each route
_SEEDS = {"gamble": 2000, "cliff": 1000, "maze": 200}
_QUICK_SHARE = 10


def q_learning(epsilon: float, decay: float, strength: float = 0.0) -> hs.QLearning:
    return hs.QLearning(step_size=0.01, epsilon=hs.Decay(epsilon, decay), guidance=hs.QPrior(strength))


def cliff_advice(cliff: hs.Problem) -> hs.Advice:
    """Above the cliff: go right, and not down. A negative strength makes it the harmful prior."""
    above = [cliff.states.index((3, column)) for column in range(2, 10)]
    preference = np.zeros(cliff.shape)
    preference[above, cliff.actions.index("right")], preference[above, cliff.actions.index("down")] = 1, -1
    return hs.Advice("along the cliff", preference)


def maze_advice(maze: hs.Problem, route: int) -> hs.Advice:
    """At the start of the route, avoid the three actions that leave it."""
    on_route = hs.load_advice(ROUTES[route][: _ADVISED_MOVES[route]], maze).action_weights(maze.legal)
    return hs.Advice(f"route {route}", on_route - on_route.sum(axis=1, keepdims=True))


@dataclass(frozen=True)
class Experiments:
    """The sweeps, by bet and by route. Only the first of each has the runs without a prior."""

    gamble: dict[int, hs.Sweep]
    cliff: hs.Sweep
    maze: dict[int, hs.Sweep]

    @classmethod
    def run(cls, *, quick: bool = False, seeds: int | None = None, workers: int | None = None) -> Self:
        usual = {name: count // _QUICK_SHARE if quick else count for name, count in _SEEDS.items()}
        counts = usual if seeds is None else dict.fromkeys(usual, seeds)
        return cls(
            _gamble(counts["gamble"], workers),
            _cliff(counts["cliff"], workers),
            _maze(counts["maze"], workers),
        )

    @property
    def sweeps(self) -> list[hs.Sweep]:
        return [*self.gamble.values(), self.cliff, *self.maze.values()]


def _gamble(seeds: int, workers: int | None) -> dict[int, hs.Sweep]:
    gamble = hs.load_problem("gamble")
    return {
        bet: hs.sweep(
            gamble,
            np.full(gamble.n_states, gamble.actions.index(f"{bet}%")),
            [strength for strength in cells if strength > 0 or bet == 10],
            learner=q_learning(1.0, 0.999),
            episodes=300,
            seeds=seeds,
            target=0,  # Table 1 does not ask how fast they learn
            window=1,
            plays=PLAYS,
            workers=workers,
        )
        for bet, cells in published.GAMBLE.items()
    }


def _cliff(seeds: int, workers: int | None) -> hs.Sweep:
    cliff = hs.load_problem("cliff")
    return hs.sweep(
        cliff,
        cliff_advice(cliff),
        sorted({strength * scale for strength in published.CLIFF["helpful"] for scale in (1, 0.5, -0.5, -1)}),
        learner=q_learning(0.6, 0.99),
        episodes=1000,
        seeds=seeds,
        plays=1,
        ties="first",
        workers=workers,
    )


def _maze(seeds: int, workers: int | None) -> dict[int, hs.Sweep]:
    maze = hs.load_problem("maze")
    return {
        route: hs.sweep(
            maze,
            maze_advice(maze, route),
            [strength for strength in cells if strength > 0 or route == 1],
            learner=q_learning(0.1, 0.99),
            episodes=MAZE_EPISODES,
            seeds=seeds,
            plays=1,
            ties="first",
            workers=workers,
        )
        for route, cells in published.MAZE.items()
    }
