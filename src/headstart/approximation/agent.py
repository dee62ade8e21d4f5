"""The agent: it acts on optimistic values, and refits its model and values as its data grow."""

from collections.abc import Mapping, Sequence

import numpy as np

from headstart.approximation.action_values import OPTIMISTIC, ActionValues, zero_values
from headstart.approximation.encoding import FeatureKind
from headstart.approximation.flattening import flatten, unflatten
from headstart.approximation.model import Model
from headstart.approximation.model_fitting import fit_model
from headstart.approximation.replay import Array, ReplayBuffer
from headstart.approximation.simulation import simulate_returns
from headstart.approximation.value_fitting import fit_values

FIRST_FIT, LEAST_WAIT, GROWTH = 40, 20, 1 / 8  # refit when the data have grown by this share
MODEL_UPDATES, VALUE_ITERATIONS = 400, 60  # a fit's, up to 1,000 steps; then they grow as √n
CAUTION, OPTIMISM = 0.2, 1.0  # in typical rewards for a unit of novelty
EPSILON = 0.05  # the chance of a random action, up to 1,000 steps; then it falls as 1/√n
TRIALS = 64  # the simulated episodes on which a new policy must beat the best so far
ACTING, FITTING, JUDGING = range(3)  # streams of random numbers


class FittedAgent:
    """Its random numbers depend on the seed and the number of transitions alone."""

    def __init__(
        self,
        features: Sequence[FeatureKind],
        n_actions: int,
        discount: float,
        seed: int,
        growth: float = GROWTH,
        keeps_to_data: bool = False,
    ) -> None:
        self.growth, self.keeps_to_data = growth, keeps_to_data
        self.features, self.discount, self.seed = tuple(features), discount, seed
        self.data = ReplayBuffer(len(features), n_actions)
        self.model: Model | None = None
        self.is_frozen = False  # it then only gathers data
        self._latest = self._best = zero_values(len(features), n_actions)
        self._legal: Array = np.ones(n_actions, bool)
        self._fitted_on = 0

    def begin(self, legal: Array | None = None) -> None:
        """Starts an episode. Give its first mask if `learn` may be called before `act`."""
        self.data.end_episode()
        self._legal = np.ones_like(self._legal) if legal is None else legal.copy()

    def act(self, x: Array, legal: Array) -> int:
        self._legal, random = legal.copy(), self._random(ACTING)
        # A dear action that has been tried only where it is useless earns too little bonus to be tried again.
        if self.model is None or random.random() < EPSILON * min(np.sqrt(1000 / len(self.data)), 1):
            return int(random.choice(np.flatnonzero(legal)))
        return int(self._latest.q(x, legal, OPTIMISTIC).argmax())

    def learn(
        self,
        x: Array,
        action: int,
        reward: float,
        next_x: Array,
        next_legal: Array,
        terminated: bool,
        truncated: bool,
    ) -> None:
        """The action need not be the one that `act` chose."""
        self.data.append(
            x=x,
            action=action,
            reward=reward,
            next_x=next_x,
            terminated=terminated,
            truncated=truncated,
            legal=self._legal,
            next_legal=next_legal,
        )
        self._legal = next_legal.copy()
        if len(self.data) >= self._next_fit() and not self.is_frozen:
            self._fit()

    def remember(self, log: ReplayBuffer) -> None:
        """Learns from logged transitions, between episodes."""
        if len(log) == 0:
            return
        self.data.extend(log.to_arrays())
        self.data.end_episode()
        if len(self.data) >= self._next_fit():
            # As much work as the last few fits would have done, had the log come a step at a time.
            self._fit(effort=1 / self.growth)

    def policy(self) -> ActionValues:
        """The best so far, as the present model judges it."""
        return self._best

    def to_arrays(self) -> dict[str, Array]:
        """All the state that the constructor's arguments do not give."""
        arrays = {f"data.{name}": column.copy() for name, column in self.data.to_arrays().items()}
        arrays |= {"legal": self._legal, "fitted_on": np.array(self._fitted_on)}
        arrays |= flatten(self._latest, "latest") | flatten(self._best, "best")
        return arrays | (flatten(self.model, "model") if self.model else {})

    def restore(self, arrays: Mapping[str, Array]) -> None:
        """The inverse of `to_arrays`, on an agent made with the same arguments."""
        self.data = ReplayBuffer.from_arrays({name: arrays[f"data.{name}"] for name in self.data.to_arrays()})
        self._legal, self._fitted_on = arrays["legal"], int(arrays["fitted_on"])
        self._latest = unflatten(ActionValues, arrays, "latest")
        self._best = unflatten(ActionValues, arrays, "best")
        self.model = unflatten(Model, arrays, "model") if self._fitted_on else None

    def _fit(self, effort: float = 1.0) -> None:
        data, random, first = self.data, self._random(FITTING), self.model is None
        effort *= max(1, np.sqrt(len(data) / 1000))
        self.model = fit_model(data, self.features, random, int(MODEL_UPDATES * effort), self.model)
        self._latest = fit_values(
            data,
            self.model,
            self.discount,
            random,
            int(VALUE_ITERATIONS * effort),
            None if first else self._latest,
            caution=CAUTION,
            optimism=OPTIMISM,
            keeps_to_data=self.keeps_to_data,
        )
        if first or self.simulated_returns(self._latest).mean() >= self.simulated_returns(self._best).mean():
            self._best = self._latest
        self._fitted_on = len(data)

    def simulated_returns(self, policy: ActionValues) -> Array:
        """From real first states, which with the noise are the same for rivals."""
        assert self.model is not None
        random, data = self._random(JUDGING), self.data
        rows = random.choice(data.first_rows(), TRIALS)
        return simulate_returns(self.model, policy, data.x[rows], data.legal[rows], self.discount, random)

    def _random(self, stream: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, len(self.data), stream])

    def _next_fit(self) -> int:
        return max(FIRST_FIT, self._fitted_on + max(LEAST_WAIT, int(self.growth * self._fitted_on)))
