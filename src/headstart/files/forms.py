"""Files in forms that headstart does not read, and what to do with each."""

import re
from pathlib import Path

from headstart.errors import InputError

_CASSANDRA = re.compile(r"^(discount|values)\s*:.*\n(.*\n){0,20}?states\s*:", re.MULTILINE)
_AS_ROWS = "write a row for each outcome, under state,action,next_state,probability,reward"
_AS_ARRAYS = "load it in Python, and give its arrays to Problem.from_arrays or load_advice"
_AS_FRAME = "read it with pandas, and pass the DataFrame"
_FORMS = {
    (".mdp", ".pomdp"): ("in Cassandra's format", f"{_AS_ROWS}, or give its matrices to Problem.from_arrays"),
    (".prism", ".nm", ".tra", ".drn", ".jani", ".rddl"): ("in a modelling language", _AS_ROWS),
    (".npy", ".npz", ".mat", ".h5", ".hdf5"): ("a file of arrays", _AS_ARRAYS),
    (".pkl", ".pickle", ".p"): ("a pickle, which could run any code", f"if you trust it, {_AS_ARRAYS}"),
    (".json", ".jsonl", ".ndjson"): ("JSON", _AS_FRAME),
    (".feather", ".arrow", ".dta", ".sav"): ("neither CSV, Parquet nor a workbook", _AS_FRAME),
    (".rda", ".rds", ".rdata"): ("in R's format", "save it with write.csv"),
}


def refuse_other_forms(path: Path, suffix: str) -> None:
    for suffixes, (form, remedy) in _FORMS.items():
        if suffix in suffixes:
            raise InputError(f"{path} is {form}; {remedy}")


def refuse_cassandra(path: Path, head: str) -> None:
    """That format is known by its first lines, whatever the file is called."""
    if _CASSANDRA.search(head[:10_000]):
        refuse_other_forms(path, ".mdp")
