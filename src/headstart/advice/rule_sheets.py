"""Reads a sheet of rules: conditions on the state, then an action or a number."""

import difflib
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, cast

import numpy as np
import pandas as pd

from headstart.advice.advice import NO_RULE, Advice
from headstart.advice.columns import action_part_columns, condition_columns
from headstart.advice.conditions import ALTERNATIVES, ValueTests
from headstart.advice.expressions import Expression
from headstart.advice.matching import ConditionColumn, Conditions
from headstart.advice.numbers import advice_from_table
from headstart.advice.partitions import Partition, partition
from headstart.advice.rules import (
    NEVER,
    FirstMatchRules,
    PreferenceRules,
    QRules,
    RuleAdviser,
    Rules,
    looked_up,
)
from headstart.arrays import Flags, Floats, Ints
from headstart.errors import InputError, unknown
from headstart.files.headings import USUAL_HEADINGS, spelling
from headstart.files.sheet import Sheet
from headstart.problems.labels import UNKNOWN, Labels
from headstart.problems.problem import NO_ACTION, Problem
from headstart.problems.spaces.coding import CodedLabels
from headstart.problems.spaces.features import Feature, Features, listed_features
from headstart.problems.tables.table import SUM_TOLERANCE

_AVOID = re.compile(r"(?:avoid|not|never|do not|don['’]t)[\s:]+|!", re.IGNORECASE)


def advice_from_rules(sheet: Sheet, problem: Problem, kind: str | None) -> Advice:
    """Arrays if they lose nothing, or the sheet names listed states; and rules for any raw features."""
    if not _reads_raw_features(sheet, problem):
        return _tabulated(sheet, problem, kind)
    advice = _tabulated(sheet, problem, kind) if problem.is_tabular else Advice()
    reader, sources, partitions = _reader_of_features(sheet, problem)
    rules = reader.rules(kind)
    outline = rules.advice(np.zeros((1, len(sources)), np.int64), np.ones((1, problem.n_actions), np.bool_))
    adviser = RuleAdviser(rules, sources, partitions, outline, reader.raw_actions())
    return replace(advice, rules=outline.rules, adviser=adviser)


def rule_reader(sheet: Sheet, problem: Problem) -> "RuleReader":
    read = _reader_of_features if _reads_raw_features(sheet, problem) else _reader_of_states
    return read(sheet, problem)[0]


def _reads_raw_features(sheet: Sheet, problem: Problem) -> bool:
    if not problem.dynamics.is_live or problem.features.needs_labels:
        return False
    return None not in _named_features(sheet, problem.features).values()


def _named_features(sheet: Sheet, features: Features) -> dict[str, str | None]:
    """A column for the whole state is one for its only feature."""
    columns = condition_columns(sheet, features)
    return (
        {heading: name or features.columns[0] for heading, name in columns.items()}
        if len(features.each) == 1
        else columns
    )


def _reader_of_features(
    sheet: Sheet, problem: Problem
) -> tuple["RuleReader", tuple[int | Expression, ...], tuple[Partition, ...]]:
    features = problem.features
    columns = _named_features(sheet, features)
    sources = [source_of(sheet, str(name), features.each) for name in columns.values()]
    split = [
        partition(
            features.each[source] if isinstance(source, int) else Feature(heading, "continuous"),
            sheet.distinct(heading)[1],
            sheet.mark,
        )
        for heading, source in zip(columns, sources, strict=True)
    ]
    reader = RuleReader(sheet, problem, features, columns, [tests for _, tests in split])
    return reader, tuple(sources), tuple(each for each, _ in split)


def source_of(sheet: Sheet, name: str, features: Sequence[Feature]) -> int | Expression:
    """The place of the feature that a column tests, or else the arithmetic on some."""
    names = [feature.name for feature in features]
    if name in names:
        return names.index(name)
    expression = Expression.parse(name, names)
    assert expression is not None
    for feature in (features[place] for place in expression.places):
        if feature.words or feature.kind == "text":
            raise InputError(f"{sheet.name}, column {name!r}: {feature.name} is not a number")
    return expression


def _tabulated(sheet: Sheet, problem: Problem, kind: str | None) -> Advice:
    reader, classes = _reader_of_states(sheet, problem)
    return reader.rules(kind).advice(np.column_stack(classes), problem.legal)


def _reader_of_states(sheet: Sheet, problem: Problem) -> tuple["RuleReader", list[Ints]]:
    states, tests, classes = problem.states, [], []
    columns = condition_columns(sheet, states)
    for heading, name in columns.items():
        if name is None:
            tests.append(ValueTests(states, sheet.mark))
            classes.append(np.arange(len(states)))
        elif name in states.features:
            value_of, distinct = pd.factorize(states.features[name], use_na_sentinel=False)
            tests.append(ValueTests(Labels(name, distinct), sheet.mark))
            classes.append(value_of)
        else:
            features, numbers = listed_features(states)
            worked_out = cast("Expression", source_of(sheet, name, features)).of(numbers.T)
            split, own = partition(Feature(name, "continuous"), sheet.distinct(heading)[1], sheet.mark)
            tests.append(own)
            classes.append(np.array(list(map(split.class_of, worked_out.tolist()))))
    return RuleReader(sheet, problem, states, columns, tests), classes


class RuleReader:
    def __init__(
        self,
        sheet: Sheet,
        problem: Problem,
        states: Labels | Features,
        features: dict[str, str | None],
        tests: list[ValueTests],
    ) -> None:
        self.sheet, self.states, self.actions, self.features = sheet, states, problem.actions, features
        self.action_headings = action_part_columns(sheet, problem.actions)
        if not self.action_headings and self._column("avoid"):  # then that column names the actions
            self.action_headings = [sheet.required("avoid")]
        if not features:
            names = ", ".join(dict.fromkeys(["state", *map(str, states.columns[:50])]))
            raise InputError(f"{sheet.lacks('state')}. Rules for {problem.name} can have the columns {names}")
        self.columns = [ConditionColumn(sheet, *each) for each in zip(features, tests, strict=True)]
        self.conditions, self.condition = Conditions.of(sheet, self.columns)
        self.first_rows: Ints = np.append(np.unique(self.condition, return_index=True)[1], NEVER)

    def rules(self, kind: str | None) -> Rules:
        if not self.action_headings:
            return self._without_action_column(kind)
        self._refuse_strange_columns()
        probability, q, value = (self._column(role) for role in ("probability", "q", "value"))
        if kind == "probabilities" or (kind is None and probability):
            return self._probabilities(probability or value or self.sheet.required("probability"))
        if kind == "q" or (kind is None and (q or value) and self._has_several_a_state()):
            values = self.sheet.numbers(q or value or self.sheet.required("q"), blank=np.nan)
            return QRules(self.conditions, self._rows_naming(self.verdicts(avoid_all=False)), values)
        if kind == "potential":
            return self._potential()
        return self._preferences(avoid_all=kind == "avoid")

    def raw_actions(self) -> tuple[Any, ...]:
        """Where actions are continuous, the one that each row names: it need not be on their grid."""
        if (
            not isinstance(self.actions, CodedLabels)
            or self.actions.coding.is_exact
            or not self.action_headings
        ):
            return ()
        codes, cells = _joined_cells(self.sheet, self.action_headings)
        raw: list[Any] = [None] * len(cells)
        for code, cell in enumerate(cells):
            with suppress(ValueError, StopIteration):
                numbers = map(self.sheet.number, cell if isinstance(cell, tuple) else [cell])
                raw[code] = self.actions.coding.layout.put_together(numbers)
        return tuple(raw[code] for code in codes)

    def _column(self, role: str) -> str | None:
        """A feature keeps its column even if its name, such as `value`, is also that of a role."""
        heading = self.sheet.column(role)
        return None if heading in self.features or heading in self.action_headings else heading

    def _has_several_a_state(self) -> bool:
        return len(self.conditions) < len(self.sheet)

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
        valid = [*map(str, self.states.columns), "action", *roles]
        parts = set(self.features.values())
        names_states = self.conditions.are_labels and (None in parts or parts >= {*self.states.parts})
        # Where a state has several rows, a strange column may be what tells them apart, as a weight does.
        is_settled = not self._has_several_a_state() or any(map(self._column, ("probability", "q", "value")))
        for heading in self.sheet.headings:
            is_note = spelling(heading) in USUAL_HEADINGS["note"].split()
            is_near = difflib.get_close_matches(spelling(heading), valid, cutoff=0.75)
            is_extra = names_states and is_settled and not is_near
            if not (heading in known or is_note or is_extra):
                hint = "a column of remarks can be called 'note'; a log needs an episode or reward column"
                raise InputError(f"{self.sheet.name}: {unknown('column', heading, valid)} ({hint})")

    def verdicts(self, *, avoid_all: bool) -> pd.DataFrame:
        """A `row`, an `action` and whether to `avoid` it, for each action that a row names."""
        sheet, actions = self.sheet, self.actions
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

    def _rows_naming(self, verdicts: pd.DataFrame) -> Ints:
        """Conditions x actions: the first of these rows that names each, or `NEVER`. A last row is silent."""
        first, rows = np.full((len(self.first_rows), len(self.actions)), NEVER), verdicts["row"].to_numpy()
        np.minimum.at(first, (self.condition[rows], verdicts["action"].to_numpy()), rows)
        return first

    def _preferences(self, *, avoid_all: bool) -> Rules:
        verdicts = self.verdicts(avoid_all=avoid_all)
        rows = [self._rows_naming(verdicts[verdicts["avoid"] == avoid]) for avoid in (False, True)]
        texts = self._texts(lambda row: "avoid {}" if row else "{}", self._avoiding_rows() | avoid_all)
        return PreferenceRules(self.conditions, np.stack(rows, axis=1), texts)

    def _probabilities(self, heading: str) -> Rules:
        """Rows with the same condition make one distribution, and the first that matches a state wins."""
        sheet, condition = self.sheet, self.condition
        chances, verdicts = sheet.numbers(heading), self.verdicts(avoid_all=False)
        sheet.refuse(
            (chances < 0) | (chances > 1), lambda row: f"the probability {chances[row]} is not 0 to 1"
        )
        rows = verdicts["row"].to_numpy()
        sheet.refuse(
            np.bincount(rows, verdicts["avoid"], len(sheet)) > 0, "an avoided action has no probability"
        )
        twice = verdicts.assign(condition=condition[rows]).duplicated(["condition", "action"]).to_numpy()
        sheet.refuse(
            np.bincount(rows, twice, len(sheet)) > 0, "this state and action already have a probability"
        )
        sums = np.bincount(condition[rows], chances[rows], len(sheet))[condition]
        sheet.refuse(
            (np.abs(sums - 1) > SUM_TOLERANCE) & (sums > 0),
            lambda row: f"the probabilities of this state sum to {sums[row]:.6g}, not 1",
        )
        first = self._rows_naming(verdicts)
        preference = np.nan_to_num(looked_up(chances, first))
        texts = self._texts(lambda chance: f"{{}} with probability {chance:.3g}", chances)
        advice = Advice(preference=preference, rules=texts, rule_of=np.where(preference > 0, first, NO_RULE))
        return FirstMatchRules(self.conditions, advice, are_probabilities=True)

    def _potential(self) -> Rules:
        heading = self._column("potential") or self._column("value") or self.sheet.required("potential")
        potential = looked_up(self.sheet.numbers(heading, blank=np.nan), self.first_rows)
        return FirstMatchRules(self.conditions, Advice(potential=potential))

    def _without_action_column(self, kind: str | None) -> Rules:
        """A column for each action, or else one for the state's value."""
        others = [heading for heading in self.sheet.headings if heading not in self.features]
        actions = self.actions.find(others)
        by_action = {heading: a for heading, a in zip(others, actions, strict=True) if a != UNKNOWN}
        has_values = self._column("potential") or self._column("value")
        if kind == "potential" or (kind is None and has_values and not by_action):
            self._refuse_strange_columns()
            return self._potential()
        if not by_action:
            raise self.sheet.lacks("action")
        for heading in others:
            if heading not in by_action and heading != self._column("note"):
                raise InputError(f"{self.sheet.name}, header: {self.actions.unknown(heading)}")
        table = np.full((len(self.first_rows), len(self.actions)), np.nan)
        for heading, action in by_action.items():
            table[:, action] = looked_up(self.sheet.any_numbers(heading), self.first_rows)
        legal = np.ones(table.shape, np.bool_)
        advice = advice_from_table(table, legal, kind, lambda at: self.sheet.where(self.first_rows[at]))
        are_marks = kind != "probabilities" and np.isin(np.nan_to_num(table), (0, 1)).all()
        return FirstMatchRules(self.conditions, advice, are_probabilities=not are_marks)

    def _texts(self, template: Callable[[Any], str], details: Flags | Floats) -> tuple[str, ...]:
        """Each rule as reports show it: "line 3: player_sum >=17 → stick"."""
        codes, cells = _joined_cells(self.sheet, self.action_headings)
        parts = zip(*(column.texts() for column in self.columns), strict=True)
        conditions = (", ".join(filter(None, row)) or "any state" for row in parts)
        rows = zip(self.sheet.places(self.sheet.frame.index), conditions, codes, details, strict=True)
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
