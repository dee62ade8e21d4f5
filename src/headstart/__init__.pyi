from .advice.advice import Advice as Advice
from .errors import InputError as InputError
from .problems.loading import load_problem as load_problem
from .problems.problem import Problem as Problem
