"""One function for each subcommand."""

import importlib
import math
import sys
from contextlib import redirect_stdout
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option, Typer

import headstart as hs
from headstart.cli import options as opt
from headstart.cli.output import command_line, show, working
from headstart.errors import InputError
from headstart.files.writing import new_folder, printable, stem_of, write_csv

if TYPE_CHECKING:
    from headstart.evaluation.evaluating import Evaluation

_ROWS_SHOWN = 20

app = Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)


class Paper(StrEnum):
    RLS_CBDT = "rls-cbdt"
    PRIOR_KNOWLEDGE = "prior-knowledge"


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"headstart {version('headstart')}")
        raise Exit


@app.callback()
def headstart(
    _: Annotated[
        bool, Option("--version", help="Show the version and exit.", callback=_print_version)
    ] = False,
) -> None:
    """Say what your rules earn, what is better, and what to change in them."""


@app.command()
def refine(
    source: opt.ProblemOrLog,
    advice: Annotated[
        str | None, Option(metavar="FILE", help="Your rule sheet. Without one, a sheet is written afresh.")
    ] = None,
    max_rules: Annotated[
        int | None, Option(metavar="N", help="The most lines. Default: 6 more than yours, or 8.")
    ] = None,
    steps: opt.SimulatorSteps = 100_000,
    seed: opt.OneSeed = 0,
    columns: opt.Columns = None,
    discount: opt.Discount = None,
    time_limit: opt.TimeLimit = None,
    start: opt.Start = None,
    options: opt.ProblemOptions = None,
    encoding: opt.Encoding = None,
    out: opt.Out = None,
    json: opt.Json = False,
) -> None:
    """Correct a rule sheet with a few edits, and say what they gain. Saves the new sheet and a report."""
    with working(out, stem_of(source)) as folder:
        problem = opt.problem_or_log_from(source, discount, time_limit, start, options, columns, encoding)
        refined = hs.refine(problem, advice, steps=steps, max_rules=max_rules, seed=seed, encoding=encoding)
        refined.save(folder, command=command_line())
    show(str(refined), refined.to_dict(), folder, as_data=json)


@app.command()
def evaluate(
    source: opt.ProblemOrLog,
    advice: opt.AdviceSources = None,
    episodes: Annotated[int | None, Option(metavar="N", help="To sample, where there is no table.")] = None,
    seed: opt.OneSeed = 0,
    columns: opt.Columns = None,
    discount: opt.Discount = None,
    time_limit: opt.TimeLimit = None,
    start: opt.Start = None,
    options: opt.ProblemOptions = None,
    encoding: opt.Encoding = None,
    json: opt.Json = False,
) -> None:
    """Say what advice or a policy earns on a problem, or would have earned on a log."""
    if not advice or len(advice) > 1:
        raise InputError("evaluate needs one --advice FILE")
    with redirect_stdout(sys.stderr):
        given = opt.problem_or_log_from(source, discount, time_limit, start, options, columns, encoding)
        problem = given if isinstance(given, hs.Problem) else given.problem
        policy = hs.load_advice(advice[0], problem, encoding=encoding)
        found = hs.evaluate(given, policy, episodes=episodes, seed=seed)
    summary = f"At discount {given.discount:g}, {printable(advice[0])} is worth {found}."
    show(summary + _plain_return(found), found.to_dict(), None, as_data=json)


def _plain_return(found: "Evaluation") -> str:
    is_news = math.isfinite(found.episode_return) and found.episode_return != found.value
    return f"\nIts plain return is {found.episode_return:.6g} an episode." * is_news


@app.command()
def compare(
    source: opt.ProblemSource,
    advice: opt.AdviceSources = None,
    columns: opt.Columns = None,
    learner: opt.LearnerName = "default",
    settings: opt.LearnerSettings = None,
    steps: opt.Steps = None,
    episodes: opt.Episodes = None,
    seeds: opt.Seeds = None,
    seed: opt.Seed = 0,
    workers: opt.Workers = None,
    target: Annotated[float | None, Option(help="The value that counts as having learnt.")] = None,
    max_env_steps: opt.MaxEnvSteps = None,
    discount: opt.Discount = None,
    time_limit: opt.TimeLimit = None,
    start: opt.Start = None,
    options: opt.ProblemOptions = None,
    encoding: opt.Encoding = None,
    out: opt.Out = None,
    json: opt.Json = False,
) -> None:
    """Say what advice earns, what is better, and where it is wrong. Saves the best policy and a report."""
    if not advice:
        raise InputError("compare needs --advice FILE")
    problem = opt.problem_from(source, discount, time_limit, start, options, encoding)
    with working(out, problem.name) as folder:
        result = hs.compare(
            problem,
            opt.advice_from(advice, problem, columns, encoding),
            learner=opt.learner_from(learner, settings),
            steps=steps,
            episodes=episodes,
            seeds=seeds,
            seed=seed,
            target=target,
            max_env_steps=max_env_steps,
            workers=workers,
        )
        result.save(folder, command=command_line())
    show(str(result), result.to_dict(), folder, as_data=json)


@app.command()
def learn(
    source: opt.ProblemSource,
    advice: opt.AdviceSources = None,
    columns: opt.Columns = None,
    learner: opt.LearnerName = "default",
    settings: opt.LearnerSettings = None,
    steps: opt.Steps = None,
    episodes: opt.Episodes = None,
    seed: opt.Seed = 0,
    discount: opt.Discount = None,
    time_limit: opt.TimeLimit = None,
    start: opt.Start = None,
    options: opt.ProblemOptions = None,
    encoding: opt.Encoding = None,
    out: opt.Out = None,
    json: opt.Json = False,
) -> None:
    """Learn a policy, with or without advice, and save it."""
    from headstart.studies.run_sections import audit_of, save_policy

    problem = opt.problem_from(source, discount, time_limit, start, options, encoding)
    with working(out, problem.name) as folder:
        run = hs.learn(
            problem,
            opt.learner_from(learner, settings),
            advice=opt.advice_from(advice, problem, columns, encoding),
            steps=steps,
            episodes=episodes,
            seed=seed,
        )
        save_policy(run.to_policy(), folder)
        found = hs.evaluate(problem, run.policy)
    summary = f"After {run.steps:,} steps on {printable(problem.name)}, the policy is worth {found}."
    summary += _plain_return(found)
    if (audit := audit_of(run)) is not None:
        summary += f"\n\n{audit}"
    show(summary, {**found.to_dict(), "steps": run.steps, "episodes": run.episodes}, folder, as_data=json)


@app.command()
def solve(
    source: opt.ProblemSource,
    horizon: Annotated[int | None, Option(help="Count only this many steps.")] = None,
    discount: opt.Discount = None,
    time_limit: opt.TimeLimit = None,
    start: opt.Start = None,
    options: opt.ProblemOptions = None,
    encoding: opt.Encoding = None,
    out: opt.Out = None,
    json: opt.Json = False,
) -> None:
    """Find the best policy exactly, for a problem that has a table. Saves it if --out is given."""
    from headstart.report.text import text_table

    problem = opt.problem_from(source, discount, time_limit, start, options, encoding)
    solution = hs.solve(problem, horizon=horizon)
    table = hs.Policy.of(problem, solution).to_frame()
    table.insert(table.shape[1], "value", solution.values[solution.policy >= 0], allow_duplicates=True)
    folder = None if out is None else new_folder(out, problem.name)
    if folder is not None:
        write_csv(table, folder / "policy.csv")
    summary = (
        f"The best value on {printable(problem.name)} at discount {problem.discount:g} is "
        f"{solution.value:.8g}, to within {solution.error_bound:.1g}.\n\n{text_table(table, _ROWS_SHOWN)}"
    )
    data = {"value": solution.value, "error_bound": solution.error_bound, "discount": problem.discount}
    show(summary, data, folder, as_data=json)


@app.command()
def improve(
    log: Annotated[str, Argument(help="Past decisions: CSV, Parquet, a workbook or a Minari dataset.")],
    discount: opt.Discount = None,
    columns: opt.Columns = None,
    seed: opt.OneSeed = 0,
    encoding: opt.Encoding = None,
    out: opt.Out = None,
    json: opt.Json = False,
) -> None:
    """Find a better policy from a log alone, and say what it gains. Saves it with a report."""
    with working(out, stem_of(log)) as folder:
        better = hs.improve(log, discount, columns=opt.column_roles(columns), encoding=encoding, seed=seed)
        better.save(folder, command=command_line())
    show(str(better), better.to_dict(), folder, as_data=json)


@app.command()
def study(
    file: Annotated[Path, Argument(help="The study, as TOML. Options replace what it says.")],
    steps: opt.Steps = None,
    episodes: opt.Episodes = None,
    seeds: opt.Seeds = None,
    seed: Annotated[int | None, Option(help="The seed of the first run.")] = None,
    discount: opt.Discount = None,
    workers: opt.Workers = None,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler.")] = None,
    out: opt.Out = None,
    json: opt.Json = False,
) -> None:
    """Run problems x learners x advice x settings x seeds. The same command goes on after a stop."""
    with redirect_stdout(sys.stderr):
        results = hs.run_study_file(
            file,
            out=out,
            steps=steps,
            episodes=episodes,
            seeds=seeds,
            seed=seed,
            discount=discount,
            workers=workers,
            scheduler=scheduler,
        )
    tables = {name: getattr(results, name)() for name in ("summary", "comparison", "advice_effects")}
    data = {name: table.to_dict("records") for name, table in tables.items()}
    show(str(results), {"verdict": results.verdict, **data}, results.folder, as_data=json)


@app.command()
def reproduce(
    paper: Annotated[Paper, Argument(help="Which of the two papers.")],
    quick: Annotated[bool, Option("--quick", help="A small version, to see it work.")] = False,
    seeds: opt.Seeds = None,
    workers: opt.Workers = None,
    out: opt.Out = None,
    json: opt.Json = False,
) -> None:
    """Run a paper's experiments again, and check each of its claims."""
    from headstart.report.text import text_table

    experiments = importlib.import_module(f"headstart.papers.{paper.name.lower()}")
    with working(out, paper) as folder:
        claims = experiments.reproduce(
            folder, quick=quick, seeds=seeds, workers=workers, command=command_line()
        )
    show(text_table(claims), {"claims": claims.to_dict("records")}, folder, as_data=json)
