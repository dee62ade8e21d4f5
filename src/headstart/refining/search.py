"""Local search over sheets: regrets propose edits, and the model's returns decide."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from headstart.progress import Advance
from headstart.refining.columns import Column
from headstart.refining.judges.judge import Judge, Visits
from headstart.refining.lines import Line, Lines
from headstart.refining.proposals import Proposal, Proposer

_TRIED_AT_ONCE, _TRIES = 11, 3  # proposals; and how many such batches may fail before the search ends
_STANDARD_ERRORS = 2.0
_LEAST_GAIN = 0.005  # of the sheet's regret
_LOOK_AHEAD = 4  # edits
_ROUNDS_FOR_A_LINE = 4
_DRAFTS, _SPARE_LINES = 5, 2
_FOR_DISAGREEING = 0.1  # of the mean regret: where all actions are nearly as good, a habit can still be fatal


@dataclass(frozen=True, eq=False)
class Search:
    judge: Judge
    columns: Sequence[Column]
    most_lines: int
    advance: Advance

    def polish(self, sheet: Lines) -> Lines:
        """Make the best edit that the model bears out, until there is none."""
        rounds = _ROUNDS_FOR_A_LINE * min(self.most_lines, 12)
        for _ in range(rounds):
            if (better := self._better_than(sheet)) is None:
                break
            sheet = better
            self.advance(1 / rounds)
        return sheet

    def draft(self) -> Lines:
        """Imitate the best policy on its own states, and then on those of the drafts too, as DAgger does."""
        seen, drafts = [self.judge.visits(None, self.columns)], []
        for _ in range(_DRAFTS):
            drafts.append(self._imitation(Proposer(_pooled(seen), self.columns)))
            seen.append(self.judge.visits(drafts[-1], self.columns))
            self.advance(1 / _DRAFTS)
        return drafts[int(np.r_[0, self.judge.gains(drafts[0], drafts[1:], self.columns)[0]].argmax())]

    def shortened(self, sheet: Lines) -> Lines:
        """To the most lines allowed, by deleting those that are missed least."""
        while len(sheet) > self.most_lines:
            proposer = Proposer(self.judge.visits(sheet, self.columns), self.columns)
            options = sorted(_deletions(sheet), key=proposer.loss_of)[:_TRIED_AT_ONCE]
            sheet = options[int(self.judge.gains(sheet, options, self.columns)[0].argmax())]
        return sheet

    def _better_than(self, sheet: Lines) -> Lines | None:
        proposer = Proposer(self.judge.visits(sheet, self.columns), self.columns)
        proposals = proposer.proposals(sheet, may_insert=len(sheet) < self.most_lines)
        least = _LEAST_GAIN * proposer.loss_of(sheet)
        proposals = [each for each in proposals if each.gain]
        batches = [
            proposals[at : at + _TRIED_AT_ONCE] for at in range(0, _TRIES * _TRIED_AT_ONCE, _TRIED_AT_ONCE)
        ]
        for batch in filter(None, batches):
            if (best := self._best_of(sheet, batch, least)) is not None:
                return best
        return self._best_of(sheet, list(self._chains(sheet)), least)

    def _best_of(self, sheet: Lines, proposals: Sequence[Proposal], least: float) -> Lines | None:
        if not proposals:
            return None
        gains, errors = self.judge.gains(sheet, [each.sheet for each in proposals], self.columns)
        merits = (gains - errors) / [each.cost for each in proposals]
        merits[gains <= np.maximum(_STANDARD_ERRORS * errors, least)] = -np.inf
        return proposals[int(merits.argmax())].sheet if np.isfinite(merits.max()) else None

    def _chains(self, sheet: Lines) -> Iterator[Proposal]:
        """Several edits in a row. Of two mistakes along one route, neither pays to mend alone."""
        for count in range(1, _LOOK_AHEAD + 1):
            proposer = Proposer(self.judge.visits(sheet, self.columns), self.columns)
            best = proposer.proposals(sheet, may_insert=len(sheet) < self.most_lines)[:1]
            if not best or best[0].gain <= 0:
                return
            sheet = best[0].sheet
            yield best[0]._replace(cost=count)

    def _imitation(self, proposer: Proposer) -> Lines:
        """Grown past its length, and then cut back."""
        always = (Line({}, frozenset([action])) for action in range(self.judge.n_actions))
        sheet: Lines = (min(always, key=lambda line: proposer.loss_of((line,))),)
        for most in self.most_lines + _SPARE_LINES, self.most_lines:
            while len(sheet) > most:
                sheet = min(_deletions(sheet), key=proposer.loss_of)
            for _ in range(_ROUNDS_FOR_A_LINE * most):
                best = proposer.proposals(sheet, may_insert=len(sheet) < most)[:1]
                if not best or best[0].gain <= _LEAST_GAIN * proposer.loss_of(sheet):
                    break
                sheet = best[0].sheet
        return sheet


def _deletions(sheet: Lines) -> list[Lines]:
    """A last line that holds everywhere stays."""
    return [(*sheet[:at], *sheet[at + 1 :]) for at in range(len(sheet) - (not sheet[-1].conditions))]


def _pooled(seen: Sequence[Visits]) -> Visits:
    """The best policy's visits count for half. A draft's are thinned, so that the pool stays small."""
    best, *drafts = seen
    every = max(len(drafts), 1) if len(best.x) > 1000 else 1
    parts = [best.weighing(1), *(each.thinned(every).weighing(1 / len(drafts)) for each in drafts)]
    pool = Visits.joined(parts)
    nudge = _FOR_DISAGREEING * np.median(pool.regrets.max(axis=1))
    return pool._replace(regrets=pool.regrets + nudge * (pool.regrets > 1e-6 * nudge))
