import json

import pytest

import headstart as hs
from headstart.learners.catalogue import LEARNERS
from headstart.storage.settings import describe, rebuild_learner

ELABORATE = [
    hs.CaseBased(similarity=hs.Hamming(("row", "column"))),
    hs.QLearning(guidance=hs.Ensemble([hs.Sarsa(), hs.CaseBased(similarity=hs.Gaussian(0.3))])),
    hs.QLearning(step_size=hs.VisitCount(1, 0.7), initial_q=(0, 1), guidance=hs.QPrior(2)),
    hs.SarsaLambda(epsilon=hs.Decay(1, 0.9, every="step"), guidance=hs.Shaping(hs.Decay(1, 0.5))),
]


@pytest.mark.parametrize("learner", [*(kind() for kind in LEARNERS.values()), *ELABORATE], ids=repr)
def test_settings_survive_json(learner):
    assert rebuild_learner(json.loads(json.dumps(describe(learner)))) == learner


def test_names_may_be_written_loosely():
    assert rebuild_learner({"kind": "q-learning", "guidance": "q-prior"}) == hs.QLearning(
        guidance=hs.QPrior()
    )
    assert type(rebuild_learner({"kind": "sarsa", "guidance": "none"}).guidance) is hs.Guidance


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("sarsaa", "nearest is 'sarsa'"),
        ("QPrior", "unknown learner"),
        ("os.system", "unknown learner"),
        (3, "needs a name"),
        ({"kind": "sarsa", "epsilom": 0.1}, "nearest is 'epsilon'"),
        ({"kind": "sarsa", "epsilon": 2}, "learner: epsilon must be at most 1"),
        (
            {"kind": "sarsa", "epsilon": {"kind": "decay", "start": 1}},
            "learner.epsilon: Decay needs `factor`",
        ),
        ({"kind": "sarsa", "guidance": {"kind": "QPrior", "strenght": 1}}, "learner.guidance: .* 'strength'"),
    ],
)
def test_bad_data_is_refused_with_its_place(data, message):
    with pytest.raises(hs.InputError, match=message):
        rebuild_learner(data)


def test_code_is_not_described():
    with pytest.raises(hs.InputError, match="not plain data"):
        describe((1, print))
