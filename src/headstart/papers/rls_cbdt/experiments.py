"""The paper's methods as settings of ordinary parts, and the runs that they make."""

import sys
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

import headstart as hs

GAMES_IN_A_ROUND = 100
STEPS_IN_A_ROUND = 500 * GAMES_IN_A_ROUND
MOST_LINES = 200  # a game's 500 pieces have 2.4 cells on average, and a line takes 6
EXPERT_STEPS = 50_000
BEST_C, OTHER_CS = 0.9, (0.1, 0.3, 0.5, 0.7)

# Eq. 11 multiplies utilities by 100, which changes neither a choice (eq. 3) nor ρ (eq. 8).
CBDT: dict[str, Any] = {"similarity": hs.Hamming(within="piece"), "utility": "reward", "memory": 24_576}


@dataclass(frozen=True)
class Size:
    seeds: int
    rounds: int  # for RLs-CBDT and Sarsa(0)
    short_rounds: int  # for the sweep over c, the ablations and CBDT
    heuristic_rounds: int


FULL, QUICK = Size(10, 2000, 100, 5), Size(4, 40, 10, 1)


def sarsa(c: float = BEST_C, **settings: Any) -> hs.Sarsa:
    return hs.Sarsa(**_schedules(c) | settings)


def rls_cbdt(c: float = BEST_C, sub_agents: int = 2, initial_q: Any = (0, 1), **ensemble: bool) -> hs.Sarsa:
    settings = _schedules(c) | {"initial_q": initial_q}
    return sarsa(**settings, guidance=hs.Ensemble([hs.QLearning(**settings)] * sub_agents, **ensemble))


def _schedules(c: float) -> dict[str, Any]:
    return {"step_size": hs.VisitCount(1), "epsilon": hs.VisitCount(c), "initial_q": (0, 1)}


def with_c(method: str, c: float) -> str:
    return method if c == BEST_C else f"{method} c={c}"


def run_all(size: Size, workers: int) -> pd.DataFrame:
    """`method, seed, round, lines, steps`: each round's lines per game, and all steps up to its end."""
    tetris, curves = hs.load_problem("tetris"), []
    for seed in range(size.seeds):  # one at a time, because each has an expert of its own
        print(f"Seed {seed + 1} of {size.seeds}", file=sys.stderr)
        cases = hs.Cases.from_play(tetris, EXPERT_STEPS, seed=seed, **CBDT)
        for rounds, arms in _studies(size, cases):
            games = rounds * GAMES_IN_A_ROUND
            results = hs.study(
                tetris,
                arms,
                episodes=games,
                checkpoints=rounds,
                seeds=[seed],
                evaluate=False,
                workers=workers,
            )
            for method, arm in arms.items():
                runs = results.runs(method)
                lines = np.diff(runs.score[0]) / GAMES_IN_A_ROUND
                steps = runs.step[0, 1:] + (EXPERT_STEPS if arm.advice is cases else 0)
                columns = {"round": np.arange(rounds) + 1, "lines": lines, "steps": steps}
                curves.append(pd.DataFrame({"method": method, "seed": seed, **columns}))
    return pd.concat(curves, ignore_index=True)


def _studies(size: Size, cases: hs.Cases) -> list[tuple[int, dict[str, hs.Arm]]]:
    main = {"rls-cbdt": hs.Arm(rls_cbdt(), cases), "sarsa": hs.Arm(sarsa())}
    short = {
        "cbdt": hs.Arm(hs.CaseBased(**CBDT)),
        "no-cbdt": hs.Arm(rls_cbdt()),
        "theta-as-printed": hs.Arm(rls_cbdt(normalise=False), cases),
        "one-sub-agent": hs.Arm(rls_cbdt(sub_agents=1), cases),
        "shared-stream": hs.Arm(rls_cbdt(sub_agents=1, shared_steps=True), cases),
        "rls-cbdt-from-zero": hs.Arm(rls_cbdt(initial_q=0), cases),
        "sarsa-from-zero": hs.Arm(sarsa(initial_q=0)),
        "optimistic": hs.Arm(hs.QLearning(hs.VisitCount(1, 0.6), epsilon=0, initial_q=4)),
        **{with_c("rls-cbdt", c): hs.Arm(rls_cbdt(c), cases) for c in OTHER_CS},
        **{with_c("sarsa", c): hs.Arm(sarsa(c)) for c in OTHER_CS},
    }
    fixed = {"heuristic": hs.Arm(hs.TetrisLookahead())}
    return [(size.rounds, main), (size.short_rounds, short), (size.heuristic_rounds, fixed)]
