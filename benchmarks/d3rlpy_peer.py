"""d3rlpy on a log: discrete CQL to learn, and FQE to evaluate, for 10,000 updates each.

python benchmarks/d3rlpy_peer.py LOG.csv DISCOUNT
"""

import sys

import d3rlpy
import numpy as np
import torch

log, discount = np.genfromtxt(sys.argv[1], delimiter=",", names=True, dtype=None), float(sys.argv[2])
features = log.dtype.names[2 : log.dtype.names.index("action")]
states = np.column_stack([log[name] for name in features]).astype(np.float32)
data = d3rlpy.dataset.MDPDataset(
    states, log["action"], log["reward"].astype(np.float32), log["terminated"], log["truncated"]
)
scaler = d3rlpy.preprocessing.StandardObservationScaler()
shared = {"gamma": discount, "learning_rate": 1e-3, "observation_scaler": scaler}
fitting = {"n_steps": 10_000, "show_progress": False, "logger_adapter": d3rlpy.logging.NoopAdapterFactory()}

torch.set_num_threads(1)
learner = d3rlpy.algos.DiscreteCQLConfig(batch_size=128, target_update_interval=200, **shared).create()
learner.fit(data, **fitting)
evaluator = d3rlpy.ope.DiscreteFQE(algo=learner, config=d3rlpy.ope.FQEConfig(**shared))
evaluator.fit(data, **fitting)
first = states[log["step"] == 0]
print(evaluator.predict_value(first, learner.predict(first)).mean())
