"""The Gamble of Kim, Lee and Kim: bet a share of your wealth on a biased coin, for ten rounds.

State: Wealth // 5. The round is hidden, so the state is not Markov and there is no table.
Action: The share to bet. Stakes are rounded down to whole numbers.
Reward: The final wealth, paid when the rounds run out, or wealth reaches the cap or 0.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from headstart.arrays import Flags, Ints, Keys, Record
from headstart.checks import MAX_STATES, check_count, check_number, check_size
from headstart.engine.contracts import Environment
from headstart.engine.prng import PRNGKey, chance
from headstart.errors import InputError
from headstart.jit.batching import memo, rows_of
from headstart.jit.compiling import inline
from headstart.problems.dynamics import Dynamics
from headstart.problems.labels import Labels
from headstart.problems.problem import Problem
from headstart.problems.tables.table import Table

_PAPER_DISCOUNT = 0.97


@inline
def _ends(wealth: int, rounds_left: int, cap: int) -> bool:
    return (rounds_left == 0) | (wealth == 0) | (wealth == cap)


class GambleEnvironment(Environment):
    after: Ints  # wealth x bets x (lost, won): the wealth that follows
    states: Ints  # of each wealth
    win_chance: float
    first_wealth: int
    rounds: int
    game: Record

    def reset(self, key: PRNGKey) -> int:
        self.game.wealth, self.game.rounds_left = self.first_wealth, self.rounds
        return int(self.states[self.first_wealth])

    def step(self, state: int, action: int, key: PRNGKey) -> tuple[int, float, bool, bool]:
        wealth = self.after[self.game.wealth, action, int(chance(key, self.win_chance))]
        self.game.wealth, self.game.rounds_left = wealth, self.game.rounds_left - 1
        ended = _ends(wealth, self.game.rounds_left, len(self.states) - 1)
        return self.states[wealth], float(wealth * ended), ended, False


@dataclass(frozen=True, eq=False)
class Gamble(Dynamics):
    first_wealth: int
    win_chance: float
    rounds: int
    bets: tuple[int, ...]
    cap: int
    bin_width: int

    @cached_property
    def legal(self) -> Flags:
        return np.ones(((self.cap - 1) // self.bin_width + 1, len(self.bets)), np.bool_)

    @cached_property
    def after(self) -> Ints:
        wealth = np.arange(self.cap + 1)[:, None, None]
        stakes = wealth * np.array(self.bets)[:, None] // 100
        settled: Ints = np.minimum(wealth + stakes * [-1, 1], self.cap)
        return settled

    def environment(self, keys: Keys) -> tuple[Environment, Flags]:
        # The cap ends the game, so it can share the state of the wealth below it.
        states = np.minimum(np.arange(self.cap + 1), self.cap - 1) // self.bin_width
        game = memo(len(keys), wealth=0, rounds_left=0)
        environment = GambleEnvironment(
            self.after, states, self.win_chance, self.first_wealth, self.rounds, game
        )
        return environment, self.legal

    def full_table(self) -> Table:
        """The game for a player who sees the round and the exact wealth."""
        every = np.indices((self.rounds, self.cap, len(self.bets), 2))
        played, wealth, bet, won = every[:, :, 1:].reshape(4, -1)  # nobody bets without wealth
        next_wealth = self.after[wealth, bet, won]
        done = _ends(next_wealth, self.rounds - played - 1, self.cap)  # type: ignore[arg-type]
        return Table.from_outcomes(
            (self.rounds * self.cap, len(self.bets)),
            state=played * self.cap + wealth,
            action=bet,
            next_state=np.where(done, 0, (played + 1) * self.cap + next_wealth),
            probability=np.where(won, self.win_chance, 1 - self.win_chance),
            reward=next_wealth * done,
            done=done,
            start=np.arange(self.rounds * self.cap) == self.first_wealth,
        )


def gamble(
    *,
    wealth: int = 20,
    win_chance: float = 0.62,
    rounds: int = 10,
    bets: Sequence[int] = (10, 20, 40, 60),
    cap: int = 150,
    bin_width: int = 5,
    full_information: bool = False,
) -> Problem:
    """The paper's game, unless its settings are changed.

    Args:
        wealth: What the player starts with.
        bets: The shares of wealth that may be bet, in percent.
        cap: The wealth at which the game ends.
        bin_width: How many amounts of wealth share a state.
        full_information: Let the state be the round and the exact wealth. That problem has a table.
    """
    cap = check_count("cap", cap, 2, MAX_STATES)
    shares = tuple(check_count("a bet", bet, 0, 100) for bet in bets) if isinstance(bets, Iterable) else ()
    if not shares or len(set(shares)) < len(shares):
        raise InputError(f"bets must be a list of different percentages, not {bets!r}")
    game = Gamble(
        first_wealth=check_count("wealth", wealth, 1, cap - 1),
        win_chance=check_number("win_chance", win_chance, 0, 1),
        rounds=check_count("rounds", rounds, 1, MAX_STATES),
        bets=shares,
        cap=cap,
        bin_width=check_count("bin_width", bin_width, 1, cap),
    )
    check_size(cap * (game.rounds if full_information else 1), len(shares))
    actions = Labels("action", pd.Index([f"{bet}%" for bet in shares]), pd.DataFrame({"bet": shares}))
    if full_information:
        keys = pd.MultiIndex.from_product([range(1, game.rounds + 1), range(cap)], names=["round", "wealth"])
        return Problem("gamble", Labels("state", keys), actions, game.full_table(), _PAPER_DISCOUNT)
    least_wealth = pd.DataFrame({"wealth": np.arange(0, cap, game.bin_width)})
    states = Labels("state", pd.RangeIndex(len(least_wealth)), least_wealth)
    return Problem("gamble", states, actions, game, _PAPER_DISCOUNT)


def render(problem: Problem, environment: Environment, state: int) -> str:
    if not isinstance(environment, GambleEnvironment):
        return problem.states.text(state) + "\n" if problem.legal[state].any() else "game over\n"
    wealth, rounds_left = rows_of(environment.game)[0].item()
    return f"wealth {wealth}, rounds left {rounds_left}\n"
