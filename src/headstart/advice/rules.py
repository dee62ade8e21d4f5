"""Advice from a sheet of rules: conditions on the state, then an action or a number."""

import difflib
import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from headstart.advice.advice import NO_RULE, Advice, normalised
from headstart.advice.conditions import ALTERNATIVES
from headstart.advice.matching import Conditions, action_part_columns, feature_columns
from headstart.advice.numbers import advice_from_table
from headstart.arrays import Flags, Floats, Ints
from headstart.errors import InputError, unknown
from headstart.files.headings import USUAL_HEADINGS, spelling
from headstart.files.sheet import Sheet
from headstart.problems.labels import UNKNOWN, Labels
from headstart.problems.problem import NO_ACTION, Problem
from headstart.problems.tables.table import SUM_TOLERANCE

_AVOID = re.compile(r"(?:avoid|not|never|do not|don['’]t)[\s:]+|!", re.IGNORECASE)
_NEVER = np.iinfo(np.int64).max  # the row of a rule that does not exist: every real rule comes first


class RuleSheet:
    """A sheet, matched to a problem's states and actions."""

    def __init__(self, sheet: Sheet, problem: Problem) -> None:
        self.sheet, self.problem = sheet, problem
        self.features = feature_columns(sheet, problem.states)
        self.action_headings = action_part_columns(sheet, problem.actions)
        if not self.action_headings and self._column("avoid"):  # then that column names the actions
            self.action_headings = [sheet.required("avoid")]
        if not self.features:
            names = ", ".join(dict.fromkeys(["state", *map(str, problem.states.features.columns)]))
            raise InputError(f"{sheet.lacks('state')}. Rules for {problem.name} can have the columns {names}")
        self.conditions = Conditions(sheet, problem.states, self.features)

    def advice(self, kind: str | None) -> Advice:
        if not self.action_headings:
            return self._without_action_column(kind)
        self._refuse_strange_columns()
        probability, q, value = (self._column(role) for role in ("probability", "q", "value"))
        if kind == "probabilities" or (kind is None and probability):
            return self._probabilities(probability or value or self.sheet.required("probability"))
        if kind == "q" or (kind is None and (q or value) and self._has_several_a_state()):
            values = self.sheet.numbers(q or value or self.sheet.required("q"), blank=np.nan)
            first = self._first_rows(self._verdicts(avoid_all=False))
            return Advice(q=_looked_up(values, first))
        if kind == "potential":
            return self._potential()
        return self._preferences(avoid_all=kind == "avoid")

    def _column(self, role: str) -> str | None:
        """A feature keeps its column even if its name, such as `value`, is also that of a role."""
        heading = self.sheet.column(role)
        return None if heading in self.features or heading in self.action_headings else heading

    def _has_several_a_state(self) -> bool:
        return len(np.unique(self.conditions.leader)) < len(self.sheet)

    def _advice_column(self) -> str | None:
        """The column that says `prefer` or `avoid`, under any heading: to miss it would reverse a rule."""
        taken = {*self.features, *self.action_headings, self._column("avoid")}
        for heading in self.sheet.headings:
            if heading not in taken and "avoid" in map(spelling, self.sheet.distinct(heading)[1]):
                return heading
        return self._column("advice")

    def _refuse_strange_columns(self) -> None:
        """A misspelt feature must not be dropped, as that would widen every rule."""
        roles = ("probability", "q", "value", "potential", "avoid", "advice", "note")
        known = {*self.features, *self.action_headings, self._advice_column(), *map(self._column, roles)}
        valid = [*map(str, self.problem.states.features.columns), "action", *roles]
        parts = set(self.features.values())
        names_states = self.conditions.are_labels and (
            None in parts or parts >= {*self.problem.states.keys.names}
        )
        # Where a state has several rows, a strange column may be what tells them apart, as a weight does.
        is_settled = not self._has_several_a_state() or any(map(self._column, ("probability", "q", "value")))
        for heading in self.sheet.headings:
            is_note = spelling(heading) in USUAL_HEADINGS["note"].split()
            is_near = difflib.get_close_matches(spelling(heading), valid, cutoff=0.75)
            is_extra = names_states and is_settled and not is_near
            if not (heading in known or is_note or is_extra):
                hint = "a column of remarks can be called 'note'; a log needs an episode or reward column"
                raise InputError(f"{self.sheet.name}: {unknown('column', heading, valid)} ({hint})")

    def _verdicts(self, *, avoid_all: bool) -> pd.DataFrame:
        """A `row`, an `action` and whether to `avoid` it, for each action that a row names."""
        sheet, actions = self.sheet, self.problem.actions
        codes, cells = _joined_cells(sheet, self.action_headings)
        named = []
        for code, cell in enumerate(cells):
            try:
                named += [(code, *verdict) for verdict in _read_actions(cell, actions)]
            except InputError as error:
                sheet.refuse(codes == code, str(error))
        if not named:
            raise InputError(f"{sheet.name}: no row names an action")
        by_code = pd.DataFrame(np.array(named, np.int64), columns=["code", "action", "avoid"])
        verdicts = pd.DataFrame({"row": np.arange(len(sheet)), "code": codes}).merge(by_code)
        avoid = (verdicts["avoid"] == 1) | (self._avoiding_rows() | avoid_all)[verdicts["row"]]
        return verdicts.assign(avoid=avoid)

    def _avoiding_rows(self) -> Flags:
        avoid = self.sheet.flags(self._column("avoid")) | (self.sheet.column("avoid") in self.action_headings)
        if heading := self._advice_column():
            codes, words = self.sheet.each(heading, _read_avoid)
            avoid = avoid | np.array(words)[codes]
        return avoid

    def _first_rows(self, verdicts: pd.DataFrame) -> Ints:
        """States x actions: the first of these rows that names each legal pair, or `_NEVER`."""
        first = np.full(self.problem.shape, _NEVER)
        verdicts = verdicts.assign(leader=self.conditions.leader[verdicts["row"]])
        verdicts = verdicts.drop_duplicates(["leader", "action"])[["leader", "action", "row"]]
        for matches in self.conditions.matches() if len(verdicts) else ():
            hits = matches.merge(verdicts)
            np.minimum.at(
                first, (hits["state"].to_numpy(), hits["action"].to_numpy()), hits["row"].to_numpy()
            )
        return np.where(self.problem.legal, first, _NEVER)

    def _first_condition(self) -> Ints:
        """For each state, the first row that matches it, or `_NEVER`."""
        first = np.full(self.problem.n_states, _NEVER)
        for matches in self.conditions.matches():
            np.minimum.at(first, matches["state"].to_numpy(), matches["leader"].to_numpy())
        return first

    def _preferences(self, *, avoid_all: bool) -> Advice:
        """In each state the first rule that prefers an open action wins. Earlier rules may close some."""
        verdicts = self._verdicts(avoid_all=avoid_all)
        avoiding = self._first_rows(verdicts[verdicts["avoid"]])
        preferring = self._first_rows(verdicts[~verdicts["avoid"]])
        preferring[avoiding < preferring] = _NEVER
        winner = preferring.min(axis=1, keepdims=True)
        preferred, avoided = (preferring == winner) & (winner != _NEVER), avoiding < winner
        return Advice(
            preference=preferred.astype(np.float64) - avoided,
            rules=self._texts(lambda row: "avoid {}" if row else "{}", self._avoiding_rows() | avoid_all),
            rule_of=np.select([preferred, avoided], [preferring, avoiding], NO_RULE),
        )

    def _probabilities(self, heading: str) -> Advice:
        """Rows with the same condition make one distribution, and the first that matches a state wins."""
        sheet, leader = self.sheet, self.conditions.leader
        chances, verdicts = sheet.numbers(heading), self._verdicts(avoid_all=False)
        sheet.refuse(
            (chances < 0) | (chances > 1), lambda row: f"the probability {chances[row]} is not 0 to 1"
        )
        rows = verdicts["row"].to_numpy()
        sheet.refuse(
            np.bincount(rows, verdicts["avoid"], len(sheet)) > 0, "an avoided action has no probability"
        )
        twice = verdicts.assign(leader=leader[rows]).duplicated(["leader", "action"]).to_numpy()
        sheet.refuse(
            np.bincount(rows, twice, len(sheet)) > 0, "this state and action already have a probability"
        )
        sums = np.bincount(leader[rows], chances[rows], len(sheet))[leader]
        sheet.refuse(
            (np.abs(sums - 1) > SUM_TOLERANCE) & (sums > 0),
            lambda row: f"the probabilities of this state sum to {sums[row]:.6g}, not 1",
        )
        winners = pd.DataFrame({"leader": self._first_condition(), "state": np.arange(self.problem.n_states)})
        hits = winners.merge(verdicts.assign(leader=leader[rows]))
        first = np.full(self.problem.shape, _NEVER)
        first[hits["state"], hits["action"]] = hits["row"]
        preference = normalised(np.where(self.problem.legal, np.nan_to_num(_looked_up(chances, first)), 0.0))
        return Advice(
            preference=preference,
            rules=self._texts(lambda chance: f"{{}} with probability {chance:.3g}", chances),
            rule_of=np.where(preference > 0, first, NO_RULE),
        )

    def _potential(self) -> Advice:
        heading = self._column("potential") or self._column("value") or self.sheet.required("potential")
        return Advice(
            potential=_looked_up(self.sheet.numbers(heading, blank=np.nan), self._first_condition())
        )

    def _without_action_column(self, kind: str | None) -> Advice:
        """A column for each action, or else one for the state's value."""
        others = [heading for heading in self.sheet.headings if heading not in self.features]
        actions = self.problem.actions.find(others)
        by_action = {heading: a for heading, a in zip(others, actions, strict=True) if a != UNKNOWN}
        has_values = self._column("potential") or self._column("value")
        if kind == "potential" or (kind is None and has_values and not by_action):
            self._refuse_strange_columns()
            return self._potential()
        if not by_action:
            raise self.sheet.lacks("action")
        for heading in others:
            if heading not in by_action and heading != self._column("note"):
                raise InputError(f"{self.sheet.name}, header: {self.problem.actions.unknown(heading)}")
        table, first = np.full(self.problem.shape, np.nan), self._first_condition()
        for heading, action in by_action.items():
            table[:, action] = _looked_up(self.sheet.numbers(heading, blank=np.nan), first)
        return advice_from_table(table, self.problem, kind, lambda state: self.sheet.where(first[state]))

    def _texts(self, template: Callable[[Any], str], details: Flags | Floats) -> tuple[str, ...]:
        """Each rule as reports show it: "line 3: player_sum >=17 → stick"."""
        codes, cells = _joined_cells(self.sheet, self.action_headings)
        rows = zip(
            self.sheet.places(self.sheet.frame.index), self.conditions.texts(), codes, details, strict=True
        )
        return tuple(
            f"{place}: {condition} → {template(detail).format(cells[code])}"
            for place, condition, code, detail in rows
        )


def _joined_cells(sheet: Sheet, headings: list[str]) -> tuple[Ints, list[Any]]:
    """Like `Sheet.distinct`, with a tuple for each distinct row of several columns."""
    if len(headings) == 1:
        return sheet.distinct(headings[0])
    codes, cells = zip(*map(sheet.distinct, headings), strict=True)
    rows, joint = np.unique(np.column_stack(codes), axis=0, return_inverse=True)
    return joint, [tuple(each[code] for each, code in zip(cells, row, strict=True)) for row in rows]


def _read_actions(cell: Any, actions: Labels) -> list[tuple[int, bool]]:
    """The actions in a cell such as `left`, `left|right` or `avoid up`, each with whether to avoid it."""
    if cell == "" or (str(cell) == str(NO_ACTION) and actions.find([cell])[0] == UNKNOWN):
        return []
    if not isinstance(cell, str) or actions.find([cell])[0] != UNKNOWN:
        return [(actions.index(cell), False)]
    avoid = _AVOID.match(cell)
    rest = cell[avoid.end() :] if avoid else cell
    names = [rest] if actions.find([rest])[0] != UNKNOWN else ALTERNATIVES.split(rest)
    return [(actions.index(name.strip()), bool(avoid)) for name in names]


def _read_avoid(cell: Any) -> bool:
    if str(cell).casefold() not in ("", "prefer", "avoid"):
        raise ValueError(f"{cell!r} is neither 'prefer' nor 'avoid'")
    return str(cell).casefold() == "avoid"


def _looked_up(numbers: Floats, rows: Ints) -> Floats:
    """The number in each of these rows, and NaN for `_NEVER`."""
    return np.append(numbers, np.nan)[np.minimum(rows, len(numbers))]
