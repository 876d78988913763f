"""`grader doctor`: the confinement and the compilers of this machine."""

import argparse
from concurrent.futures import ThreadPoolExecutor

from rich.table import Table

from grader.confine import HOW_TO_CONFINE, Level, Toolchain, find_pythons, find_toolchain
from grader.confine.levels import candidates
from grader.confine.trial import trial_failure
from grader.reports.terminal.console import make_console, plain

# The first of a row's commands that is installed is the one shown.
_TOOLS = {
    "C": ("gcc", "cc", "clang"),
    "C++": ("g++", "c++", "clang++"),
    "makefiles": ("make",),
    "CMake": ("cmake",),
    "Java compiler": ("javac",),
    "Java": ("java",),
    "JavaScript": ("node",),
    "Rust": ("rustc",),
    "Cargo": ("cargo",),
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Exits 0 when students' programs can be confined here, else 1."


def run(arguments: argparse.Namespace) -> int:
    console = make_console()
    failures = {level: trial_failure(level) for level in candidates()}
    chosen = next((level for level, failure in failures.items() if failure is None), None)
    if chosen:
        console.print(plain(f"Confinement: {chosen.name}", "bold green"))
    else:
        console.print(plain("Confinement: none", "bold red"))
        console.print(f"`grader check` works, but `grader grade` needs --unconfined. {HOW_TO_CONFINE}")
    console.print(_levels_table(failures))
    console.print(plain("\nToolchains", "bold"))
    console.print(_toolchains_table())
    return 0 if chosen else 1


def _table(columns: int) -> Table:
    table = Table(box=None, show_header=False)
    for _ in range(columns):
        table.add_column(overflow="fold")
    return table


def _levels_table(failures: dict[Level, str | None]) -> Table:
    table = _table(2)
    for level, failure in failures.items():
        table.add_row(level.name, plain(f"fails: {failure}", "yellow") if failure else "works")
    return table


def _toolchains_table() -> Table:
    found = [(use, next(filter(None, map(find_toolchain, names)), None)) for use, names in _TOOLS.items()]
    found += [("Python", python) for python in find_pythons()]
    with ThreadPoolExecutor() as pool:
        versions = list(pool.map(_version, (toolchain for _, toolchain in found)))
    table = _table(3)
    for (use, toolchain), version in zip(found, versions, strict=True):
        if toolchain:
            table.add_row(use, plain(version or "does not answer"), plain(str(toolchain.path), "dim"))
        else:
            table.add_row(use, plain("not found: a check-in that needs it gets no score", "yellow"), "")
    return table


def _version(toolchain: Toolchain | None) -> str:
    return toolchain.version if toolchain else ""
