import subprocess
import sys

import gymnasium
import pytest
from gymnasium.utils.env_checker import check_env

import headstart as hs
from headstart.problems.builtin.catalogue import BUILT_IN


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("name", BUILT_IN)
def test_every_built_in_keeps_gymnasiums_contract(name):
    env = gymnasium.make(BUILT_IN[name].gymnasium_id, render_mode="ansi")
    check_env(env.unwrapped)
    problem = env.unwrapped.problem
    assert (problem.name, problem.time_limit) == (name, env.spec.max_episode_steps)
    assert (problem.legal.all(axis=1) == problem.legal.any(axis=1)).all()  # `step` allows every action

    env.action_space.seed(0)
    env.reset(seed=0)
    pictures, ended = {env.render()}, False
    while not ended:
        state, _, terminated, truncated, _ = env.step(env.action_space.sample())
        assert state in env.observation_space
        pictures.add(env.render())
        ended = terminated or truncated
    assert len(pictures) > 1
    assert not hs.load_problem(env).dynamics.is_live


def test_the_cliff_environment_pays_twenty_for_the_best_route_and_then_stops():
    env = gymnasium.make("headstart/Cliff-v0", render_mode="ansi")
    env.reset()
    assert env.render().split()[4] == "#@CCCCCCCCG#"
    with pytest.raises(hs.InputError, match="not in Discrete"):
        env.step(4)
    steps = [env.step(action) for action in [0, *[3] * 9, 1]]
    assert (sum(step[1] for step in steps), steps[-1][2]) == (20, True)
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(0)


def test_make_passes_options_on():
    env = gymnasium.make("headstart/Gamble-v0", wealth=100, win_chance=1, render_mode="ansi")
    assert env.reset()[0] == 20
    assert env.step(0)[:3] == (22, 0, False)
    assert env.render() == "wealth 110, rounds left 9\n"
    assert env.step(3)[1:3] == (150, True)


@pytest.mark.parametrize(
    "imports",
    ["import gymnasium, headstart", "import headstart; assert 'numpy' not in sys.modules; import gymnasium"],
)
def test_the_ids_are_registered_in_either_order_of_imports_without_numba(imports):
    script = f"import sys; {imports}; gymnasium.spec('headstart/Maze-v0'); assert 'numba' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], check=True)
