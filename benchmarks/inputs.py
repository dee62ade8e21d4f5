"""Problems and files of any size, for the benchmarks."""

import numpy as np
import pandas as pd
import scipy.sparse

import headstart as hs


def random_table(states, actions, successors):
    random = np.random.default_rng(0)
    rows = np.repeat(np.arange(states), successors)

    def moves():
        chances = random.dirichlet(np.ones(successors), states).ravel()
        targets = random.integers(states, size=len(rows))
        return scipy.sparse.coo_array((chances, (rows, targets)), shape=(states, states))

    rewards = random.normal(size=(states, actions))
    return hs.Problem.from_arrays([moves() for _ in range(actions)], rewards, time_limit=200)


def table_rows(problem):
    """A problem's table as a user would write it, with text for labels."""
    table = problem.table
    state, action = np.divmod(table.pair, table.n_actions)
    labels = {"state": state, "action": action, "next_state": table.next_state}
    columns = {
        name: np.char.add(name.removeprefix("next_")[0], each.astype(str)) for name, each in labels.items()
    }
    return pd.DataFrame({**columns, "probability": table.probability, "reward": table.reward})


def open_map(cells):
    """A square map with a fifth of its cells walled, but for a way along two of its sides."""
    side = round(cells**0.5)
    rows = np.where(np.random.default_rng(0).random((side, side)) < 0.2, "#", ".")
    rows[0, :] = rows[:, -1] = "."
    rows[0, 0], rows[-1, -1] = "S", "G"
    return "\n".join(map("".join, rows))
