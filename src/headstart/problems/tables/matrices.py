"""Tables from arrays in pymdptoolbox's layout."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from headstart.arrays import Floats
from headstart.checks import check_count, check_size
from headstart.errors import InputError
from headstart.problems.tables.illegal import of_legal_actions
from headstart.problems.tables.table import Table


def table_from_matrices(transitions: Any, rewards: Any, start: int | ArrayLike) -> Table:
    """See `Problem.from_arrays`. Sparse matrices stay sparse."""
    matrices = _square_matrices("transitions", transitions)
    states, actions = matrices[0].shape[0], len(matrices)
    state, next_state, probability = (
        np.concatenate([getattr(matrix, column) for matrix in matrices]) for column in ("row", "col", "data")
    )
    if np.ndim(start) == 0:
        start = np.arange(states) == check_count("start", np.asarray(start).item(), 0, states - 1)
    action = np.repeat(np.arange(actions), [matrix.nnz for matrix in matrices])
    reward = np.concatenate(_rewards_by_action(rewards, matrices))
    outcomes: dict[str, Any] = {"state": state, "action": action, "next_state": next_state}
    outcomes |= {"probability": probability, "reward": reward}
    if np.isneginf(reward).any():
        kept = of_legal_actions(state, action, reward, lambda row: f"state {state[row]}")
        outcomes = {name: column[kept] for name, column in outcomes.items()}
    return Table.from_outcomes((states, actions), **outcomes, start=start)


def _square_matrices(name: str, given: Any) -> list[Any]:
    import scipy.sparse

    try:
        matrices = [scipy.sparse.coo_array(matrix, dtype=np.float64, copy=True) for matrix in given]
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold one matrix of numbers for each action: {error}") from None
    shapes = sorted({matrix.shape for matrix in matrices})
    if len(shapes) != 1 or len(shapes[0]) != 2 or shapes[0][0] != shapes[0][1]:
        raise InputError(f"{name} must hold one states x states matrix for each action; found {shapes}")
    check_size(shapes[0][0], len(matrices))
    for matrix in matrices:
        matrix.eliminate_zeros()
    return matrices


def _rewards_by_action(rewards: Any, matrices: list[Any]) -> list[Floats]:
    """The reward of each entry of each matrix."""
    states, actions = matrices[0].shape[0], len(matrices)
    rewards = rewards.toarray() if hasattr(rewards, "toarray") else rewards
    rewards = np.asarray(rewards) if isinstance(rewards, np.matrix) else rewards  # its rows are matrices too
    try:
        by_outcome = np.ndim(next(iter(rewards))) == 2
        dense = np.empty(0) if by_outcome else np.asarray(rewards, np.float64)
    except (TypeError, ValueError, StopIteration):
        raise InputError("rewards must be a states x actions array of numbers") from None
    if by_outcome:
        paid = _square_matrices("rewards", rewards)
        if len(paid) != actions or paid[0].shape != matrices[0].shape:
            raise InputError("rewards for each transition must have the same shape as the transitions")
        return [
            reward.tocsr()[matrix.row, matrix.col] if matrix.nnz else np.empty(0)
            for reward, matrix in zip(paid, matrices, strict=True)
        ]
    if dense.shape not in ((states, actions), (states,)):
        raise InputError(f"rewards must be states x actions, {(states, actions)}, not {dense.shape}")
    by_pair = np.broadcast_to(dense.reshape(states, -1), (states, actions))
    return [by_pair[matrix.row, action] for action, matrix in enumerate(matrices)]
