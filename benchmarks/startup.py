"""A small `compare` from the command line, against importing the libraries that it stands on.

python benchmarks/startup.py
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from timing import back_to_back, use_one_core

IMPORTS = ["-c", "import numba, gymnasium, pandas, matplotlib.pyplot"]
COMPARE = [
    "-m",
    "headstart",
    "compare",
    "FrozenLake-v1",
    "--advice",
    "advice.csv",
    "--steps",
    "2000",
    "--seeds",
    "5",
]


def main():
    use_one_core()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "advice.csv").write_text(
            "state,action\n0,left\n4,left\n8,up\n9,down\n13,right\n14,down\n"
        )
        environment = {**os.environ, "NUMBA_CACHE_DIR": f"{folder}/cache"}

        def python(*arguments):
            command = [sys.executable, *arguments]
            return lambda _: subprocess.run(
                command, cwd=folder, env=environment, check=True, capture_output=True
            )

        began = time.perf_counter()
        python(*COMPARE)(0)
        print(f"first compare, with compiling: {time.perf_counter() - began:.1f} s")
        jobs = {
            "the imports": python(*IMPORTS),
            "compare": python(*COMPARE),
            "compare --learner q-learning": python(*COMPARE, "--learner", "q-learning"),
            "--help": python("-m", "headstart", "--help"),
        }
        seconds = back_to_back(*jobs.values())
    for name, taken in zip(jobs, seconds, strict=True):
        print(f"{name}: {taken:.2f} s, {taken / seconds[0]:.2f} times the imports")


if __name__ == "__main__":
    main()
