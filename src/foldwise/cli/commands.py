"""The commands. Each imports what it needs, so that ``--help`` starts at once."""

import atexit
import gc
import os
import shlex
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from dataclasses import fields
from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING, Annotated

import typer

import foldwise
from foldwise.cli import flags, terminal
from foldwise.errors import InputError

if TYPE_CHECKING:
    from distributed import Client

    from foldwise._typing import Json
    from foldwise.analysis.wording import TextTable
    from foldwise.study.study import Study


# The verdict and the report take about twice as long as the imports, on any machine.
_CLOSING_PER_IMPORT, _MOST_CLOSING_SECONDS = 2, 6
_CONNECT_SECONDS = 10

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"foldwise {foldwise.__version__}")
        raise typer.Exit


@app.callback()
def _foldwise(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """From a table to a tested model: check the data, tune inside the folds, test once."""


@app.command()
def run(
    data: flags.Data,
    target: flags.Target,
    out: flags.Out = None,
    models: flags.Models = None,
    config: flags.Config = None,
    budget: flags.Budget = None,
    test: flags.Test = False,
    nested: flags.Nested = False,
    json: flags.Json = False,
    jobs: flags.Jobs = -1,
    scheduler: flags.Scheduler = None,
    fit_timeout: flags.FitTimeout = None,
    task: flags.Task = None,
    metric: flags.Metric = None,
    positive: flags.Positive = None,
    group: flags.Group = None,
    time: flags.Time = None,
    weight: flags.Weight = None,
    drop: flags.Drop = None,
    keep: flags.Keep = None,
    folds: flags.Folds = None,
    seed: flags.Seed = 0,
    header: flags.Header = None,
    sheet: flags.Sheet = None,
    encoding: flags.Encoding = None,
    decimal: flags.Decimal = None,
    dates: flags.Dates = None,
) -> None:
    """Create or continue a study, and give the verdict."""
    given, start = dict(locals()), perf_counter()
    from foldwise.study.searches.arguments import check_search
    from foldwise.study.summary import design_blocks

    closing = min(_CLOSING_PER_IMPORT * (perf_counter() - start), _MOST_CLOSING_SECONDS)
    families = ",".join(models) if models else None
    asked: Json = {
        "models": families,
        "config": config,
        "time_budget": budget,
        "nested": nested,
    }
    check_search(**asked, n_jobs=jobs, fit_timeout=fit_timeout)
    out = out or f"{'stdin' if data == '-' else Path(data).name.lstrip('.').split('.')[0]}-study"
    with _cluster(scheduler) as client:
        study = foldwise.Study.create(out, data, **_table_options(given))
        terminal.show(design_blocks(study.design), sys.stderr if json else sys.stdout)
        spent = perf_counter() - start + closing
        with _working():
            study.search(**asked, n_jobs=jobs, client=client, fit_timeout=fit_timeout, spent=spent)
            if test:
                study.test()
    _conclude(study, out, json, study.results())


@app.command()
def check(
    data: flags.Data,
    target: flags.Target,
    json: flags.Json = False,
    task: flags.Task = None,
    metric: flags.Metric = None,
    positive: flags.Positive = None,
    group: flags.Group = None,
    time: flags.Time = None,
    weight: flags.Weight = None,
    drop: flags.Drop = None,
    keep: flags.Keep = None,
    folds: flags.Folds = None,
    seed: flags.Seed = 0,
    header: flags.Header = None,
    sheet: flags.Sheet = None,
    encoding: flags.Encoding = None,
    decimal: flags.Decimal = None,
    dates: flags.Dates = None,
) -> None:
    """Read and check the data. Nothing is searched or written."""
    given = dict(locals())
    from foldwise.study.summary import design_blocks
    from foldwise.table import Options, prepare

    design = prepare(data, Options(**_table_options(given))).design
    if json:
        terminal.show_json(design.summary())
        return
    names = design.kinds | design.excluded
    columns = [[name, design.kinds.get(name, ""), design.excluded.get(name, "")] for name in names]
    more = [[f"and {len(columns) - 60:,} more", "", ""]] * (len(columns) > 60)
    terminal.show([[["column", "kind", "excluded"], *columns[:60], *more], *design_blocks(design)])


@app.command("test")
def open_test(folder: flags.Folder, json: flags.Json = False) -> None:
    """Open the sealed test set, once."""
    study = foldwise.Study.open(folder)
    before = study.to_dict()["test"]
    with _working():
        result = study.test()
    if before and before["opened"] == result.opened:
        terminal.complain("The test set was opened already. This is the recorded result.")
    _conclude(study, folder, json, [study.verdict().summary(), *result.blocks()])


@app.command()
def show(folder: flags.Folder, json: flags.Json = False) -> None:
    """Print the verdict."""
    study = foldwise.Study.open(folder)
    if json:
        terminal.show_json(study.to_dict())
    else:
        terminal.show(study.blocks())


@app.command()
def report(folder: flags.Folder, json: flags.Json = False) -> None:
    """Write DIR/report.html."""
    study, path = foldwise.Study.open(folder), Path(folder, "report.html")
    _write_report(study)
    if json:
        terminal.show_json(study.to_dict() | {"report": str(path)})
    else:
        terminal.say(str(path), sys.stdout)


@app.command()
def predict(
    folder: flags.Folder,
    data: flags.Data,
    out: flags.Predictions = "-",
    json: flags.Json = False,
    header: flags.Header = None,
    sheet: flags.Sheet = None,
    encoding: flags.Encoding = None,
    decimal: flags.Decimal = None,
    dates: flags.Dates = None,
) -> None:
    """Predict each row of a file."""
    from foldwise.cli.destination import require_free
    from foldwise.table import write_table

    study = foldwise.Study.open(folder)
    if out != "-":
        require_free(out, data, study)
    elif json:
        raise InputError("--json takes standard output. Name a file with --out.")
    with _working():
        frame = study.predict(
            data, header=header, sheet=sheet, encoding=encoding, decimal=decimal, dates=dates
        )
    findings = frame.attrs.pop("findings")
    write_table(frame, out)
    if json:
        terminal.show_json({"rows": len(frame), "out": out, "findings": findings})
    elif out != "-":
        terminal.say(f"Wrote {len(frame):,} predictions to {out}", sys.stdout)


def _table_options(given: "Json") -> "Json":
    from foldwise.table import Options

    options = {each.name: given[each.name] for each in fields(Options)}
    return options | {name: ",".join(given[name] or ()) or () for name in ("drop", "keep")}


@contextmanager
def _working() -> Iterator[None]:
    """Keep what estimators print out of the results."""
    with redirect_stdout(sys.stderr):
        yield


@contextmanager
def _cluster(address: str | None) -> Iterator["Client | None"]:
    if address is None:
        yield None
        return
    try:
        from distributed import Client

        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except ImportError:
        raise InputError("--scheduler needs Dask. Install 'foldwise[dask]'.") from None
    except (OSError, ValueError) as error:
        raise InputError(
            f"--scheduler: cannot connect to {address}: {error}. Give the address that "
            "'dask scheduler' prints."
        ) from None
    with client:
        yield client


def _conclude(study: "Study", folder: str, json: bool, blocks: Sequence["str | TextTable"]) -> None:
    state, place = study.to_dict(), shlex.quote(folder)
    if json:
        terminal.show_json(state)
    else:
        terminal.show(blocks)
    _write_report(study)
    then = f"predict {place} NEW --out FILE" if state["test"] else f"test {place}"
    closing = f"Report: {Path(folder, 'report.html')}\nNext: foldwise {then}"
    terminal.say(closing, sys.stderr if json else sys.stdout)


def _write_report(study: "Study") -> None:
    foldwise.report(study, study.path / "report.html")


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command. Exit with 0 when done, 2 on wrong input, and 1 on anything else."""
    # Sweeping the libraries' objects, as they load and at exit, takes a fifth of a short command.
    gc.set_threshold(*gc.get_threshold()[:2], 1000)
    atexit.register(gc.freeze)
    command = typer.main.get_command(app)
    command.invoke = _explaining(command.invoke)  # type: ignore[method-assign]
    with warnings.catch_warnings():
        warnings.showwarning = terminal.show_warning
        command.main(arguments, prog_name="foldwise")


def _explaining(invoke: Callable[..., object]) -> Callable[..., object]:
    """Turn errors into messages before Typer does, as it drops the note on a Ctrl-C."""

    def explained(context: typer.Context) -> object:
        try:
            return invoke(context)
        except InputError as error:
            terminal.complain(f"error: {error}")
            sys.exit(2)
        except KeyboardInterrupt as interrupt:
            terminal.say("\n".join(["Interrupted.", *getattr(interrupt, "__notes__", ())]))
            sys.exit(1)
        except Exception as error:
            own = isinstance(error, BrokenPipeError) or type(error).__module__.startswith(
                ("typer", "click")
            )
            if own or os.environ.get("FOLDWISE_DEBUG"):
                raise
            terminal.say(f"error: {type(error).__name__}: {error}\nFOLDWISE_DEBUG=1 shows where.")
            sys.exit(1)

    return explained
