"""What the two reproductions' results have in common."""

from pathlib import Path

import pandas as pd

import headstart as hs


def check_empty(out: Path) -> None:
    """Refuse a used folder now, rather than after the runs."""
    if any(out.iterdir()):
        raise hs.InputError(f"{out} already holds files; choose an empty folder")


def in_words(table: pd.DataFrame) -> pd.DataFrame:
    """The table for a page: yes and no for flags, and spaces in its headings."""
    flags = {name: table[name].map({True: "yes", False: "no"}) for name in table.select_dtypes(bool)}
    return table.assign(**flags).rename(columns=lambda name: name.replace("_", " "))
