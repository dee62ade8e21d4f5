"""A table is its own model."""

from headstart.learners.model_based.agent import planning_discount
from headstart.problems.spaces.features import listed_features
from headstart.progress import Advance
from headstart.refining.judges.judge import Judge
from headstart.refining.judges.table import TableJudge
from headstart.refining.settings.setting import OnProblem


class OnTable(OnProblem):
    def judge(self, advance: Advance) -> Judge:
        problem = self.problem
        assert problem.table is not None
        return TableJudge(problem.table, planning_discount(problem), *listed_features(problem.states))
