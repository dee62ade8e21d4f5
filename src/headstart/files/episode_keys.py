"""Which columns of a log tell its episodes apart. `spare` columns are those that have no other role."""

import numpy as np

from headstart.arrays import Flags, Ints
from headstart.files.cells import are_blank
from headstart.files.identifiers import is_id, is_subject, recurs
from headstart.files.labelling import BLANK
from headstart.files.sheet import Sheet


def episode_keys(sheet: Sheet, spare: list[str], done: Flags) -> list[str]:
    """Sessions may be numbered afresh for each customer, unless steps or endings show that they are not."""
    if "episode" in sheet.chosen:
        return sheet.chosen["episode"]
    episode, step = sheet.column("episode"), sheet.column("step")
    subjects = [each for each in spare if is_subject(each) and recurs(sheet.codes(each))]
    if episode is None:
        return subjects or [each for each in spare if _ends_where_done(sheet, each, done)][:1]
    if not subjects or _ends_where_done(sheet, episode, done):
        return [episode]
    return [episode] if step and not sheet.frame.duplicated([episode, step]).any() else [*subjects, episode]


def _ends_where_done(sheet: Sheet, heading: str, done: Flags) -> bool:
    """Whether a column of any name behaves as an episode's: only a value's last row is done."""
    if done.all() or not done.any():
        return False
    codes = sheet.codes(heading)
    last = np.zeros(codes.max() + 1, np.int64)
    np.maximum.at(last, codes, np.arange(len(codes)))
    is_like_one = done[last].sum() == done.sum() and done[last][codes[~done]].mean() > 0.5
    return bool(is_like_one and not are_blank(sheet.frame[heading]).any())


def refuse_links_across_ids(sheet: Sheet, spare: list[str], keys: list[str], following: Ints) -> None:
    """An id of unknown meaning may be that of a shop, with episodes of its own, or of a product."""
    for heading in (
        each for each in spare if each not in keys and not is_subject(each) and is_id(sheet, each)
    ):
        codes = sheet.codes(heading)
        comes_in_blocks = np.count_nonzero(np.diff(codes)) == codes.max()
        if recurs(codes) and (comes_in_blocks or not keys):
            sheet.refuse(
                (following != BLANK) & (codes != codes[following]),
                f"the next step has another {heading!r}. If that starts another episode, pass "
                f"columns={ {'episode': [heading, *keys]} }; if not, { {'episode': keys} }",
            )
