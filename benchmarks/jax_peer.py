"""The fastest peer found for learning: Q-learning in JAX, tuned by hand for the CPU.

Step size 0.1, epsilon 0.1, discount 0.99, ties broken at random, float32, no learning curve.
"""

import os

# Without this flag XLA dispatches every operation of every step on its own.
os.environ["XLA_FLAGS"] = "--xla_backend_extra_options=xla_cpu_small_while_loop_byte_threshold=1000000000"
os.environ["JAX_PLATFORMS"] = "cpu"

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

U32, F32 = jnp.uint32, jnp.float32


def xoshiro(state):
    a, b, c, d = state
    bits, shifted = a + d, b << 9
    c ^= a
    d ^= b
    b ^= c
    a ^= d
    return bits, (a, b, c ^ shifted, (d << 11) | (d >> 21))


def at(array, index):
    return lax.dynamic_index_in_dim(array, index, keepdims=False)


def row_max(row):
    best = row[0]
    for value in row[1:]:
        best = jnp.where(value > best, value, best)
    return best


def padded(table):
    """States x actions x outcomes x (probability, next state, reward, done)."""
    dense = np.zeros((table.legal.size, np.diff(table.offsets).max(), 4))
    rows = np.column_stack([table.probability, table.next_state, table.reward, table.done])
    dense[table.pair, np.arange(len(rows)) - table.offsets[table.pair]] = rows
    return dense.reshape(*table.legal.shape, -1, 4)


def learner(problem, steps):
    table, limit = padded(problem.table), problem.time_limit or 2**30
    states, actions, outcomes, _ = table.shape
    cuts = jnp.asarray(np.minimum(table[..., 0].cumsum(-1) * 2.0**32, 2**32 - 1).astype(np.uint32).ravel())
    codes = jnp.asarray((table[..., 1] * 2 + table[..., 3]).astype(np.uint32).ravel())
    rewards = jnp.asarray(table[..., 2].ravel(), F32)
    starts = jnp.asarray(np.flatnonzero(problem.table.start), U32)

    def step(carry, _):
        q, row, state, age, rng, total, episodes = carry
        x, rng = xoshiro(rng)
        y, rng = xoshiro(rng)
        best, explore = row_max(row), (x >> 16) < 6554
        allowed = [((row[j] >= best) | explore).astype(U32) for j in range(actions)]
        pick = (x & 0xFFFF) * sum(allowed) >> 16
        action = seen = U32(0)
        for flag in allowed[:-1]:
            seen += flag
            action += (seen <= pick).astype(U32)
        first = (state * actions + action) * outcomes
        index = first + sum((y > at(cuts, first + j)).astype(U32) for j in range(outcomes - 1))
        code, reward = at(codes, index), at(rewards, index)
        old = row[0]
        for j in range(1, actions):
            old = jnp.where(action == j, row[j], old)
        new = old + 0.1 * (reward + 0.99 * row_max(at(q, code >> 1)) - old)  # terminal rows stay 0
        q = lax.dynamic_update_slice(q, new.reshape(1, 1), (state, action))
        over = ((code & 1) == 1) | (age + 1 >= limit)
        if len(starts) > 1 and outcomes > 1:
            y, rng = xoshiro(rng)
        state = jnp.where(over, at(starts, (y >> 16) * len(starts) >> 16), code >> 1)
        return (
            q,
            at(q, state),
            state,
            jnp.where(over, U32(0), age + 1),
            rng,
            total + reward,
            episodes + over,
        ), None

    def run(key):
        rng = tuple(jax.random.bits(key, (4,), U32))
        carry = (
            jnp.zeros((states, actions), F32),
            jnp.zeros(actions, F32),
            starts[0],
            U32(0),
            rng,
            F32(0),
            jnp.int32(0),
        )
        carry, _ = lax.scan(step, carry, length=steps)
        return carry[0], carry[5] / carry[6]

    return run


def jobs(problem, steps, seeds):
    """Functions of a seed that run `seeds` learners, and give their mean return per episode.

    One takes them in turn, and one in vector lanes. Which is faster depends on the processor.
    """
    run = learner(problem, steps)
    alone, in_lanes = jax.jit(run), jax.jit(jax.vmap(run))
    keys = [jax.random.split(jax.random.key(repeat), seeds) for repeat in range(32)]
    listed = [list(each) for each in keys]
    ways = [
        lambda repeat: float(np.mean([jax.block_until_ready(alone(key))[1] for key in listed[repeat]])),
        lambda repeat: float(np.mean(jax.block_until_ready(in_lanes(keys[repeat]))[1])),
    ]
    return ways if seeds > 1 else ways[:1]
