"""Builds one program by its language's recipe."""

import os
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from grader.confine import Completed, Program, Toolchain, find_pythons
from grader.text import listed

from .languages import LIBRARIES, PYTHON, Language, Way
from .messages import explain
from .sources import Main, includes, is_aside
from .workshop import Attempt, Workshop

Words = dict[str, list[str]]  # what stands for each {placeholder}


def build_by_recipe(shop: Workshop, main: Main) -> Attempt:
    failures = []
    for toolchain in _toolchains(shop, main.language):
        attempt = _try_ways(shop, main, toolchain)
        if attempt.program:
            return attempt
        failures.append(attempt)
    return failures[0]


def compiler(shop: Workshop, language: Language) -> Toolchain:
    for name in language.needs:
        shop.require([name], language.install)
    return shop.require(language.tools, language.install)


def program(shop: Workshop, main: Main, toolchain: Toolchain, out: Path, run: str = "") -> Program:
    """The command that runs what was built into `out`."""
    words = _words(shop, main, toolchain, out)
    environment = {name: _fill(value, words)[0] for name, value in main.language.environment.items()}
    words["main"] = [str(shop.root / main.name)]
    return Program(tuple(_fill(run or main.language.run, words)), shop.root, environment)


def _toolchains(shop: Workshop, language: Language) -> Iterator[Toolchain]:
    if language is PYTHON:  # one of them may have the packages, or the syntax, that another lacks
        yield from map(shop.sandbox.admit, find_pythons())
    else:
        yield compiler(shop, language)


def _try_ways(shop: Workshop, main: Main, toolchain: Toolchain) -> Attempt:
    language = main.language
    built = None
    printed = first_failure = ""
    for way in language.ways:
        tool = next(filter(None, map(shop.sandbox.tool, way.tools)), None) if way.tools else toolchain
        # After a success, only a warning can call for another way.
        if tool is None or not re.search(way.when, printed) or (built and not way.after_warning):
            continue
        if way.each and not shop.sources.others(main):
            continue
        out = shop.new_folder()
        words = _words(shop, main, tool, out)
        left_out = _compile_each(shop, main, way, words) if way.each else []
        done = _run_steps(shop, way, words)
        printed += shop.output(done)
        if done.ok:
            notes = [way.note, left_out and f"Left out what does not compile: {listed(left_out)}."]
            built = Attempt(
                program(shop, main, tool, out, way.run),
                label=str(main.name),
                notes=tuple(str(note) for note in notes if note),
                language=language,
                toolchain=tool,
            )
        first_failure = first_failure or explain(done, shop.output(done), shop.limits)
        if done.stop:
            break
    return built or Attempt(
        label=str(main.name), message=first_failure, language=language, toolchain=toolchain
    )


def _run_steps(shop: Workshop, way: Way, words: Words) -> Completed:
    for step in way.steps:
        done = shop.run(_fill(step, words))
        if not done.ok:
            break
    return done


def _compile_each(shop: Workshop, main: Main, way: Way, words: Words) -> list[str]:
    """Fills in {objects}, and returns the files that do not compile."""
    words["objects"] = []
    broken: list[PurePosixPath] = []
    for index, part in enumerate(shop.sources.others(main)):
        # A backup must not stand in for a file that is broken.
        if shop.seconds_left <= 0 or (is_aside(part) and not all(map(is_aside, broken))):
            continue
        target = f"{words['out'][0]}/{index}.o"
        if shop.run(_fill(way.each, words | {"part": [_argument(part)], "object": [target]})).ok:
            words["objects"].append(target)
        else:
            broken.append(part)
    return [str(part) for part in broken]


def _argument(name: PurePosixPath) -> str:
    """A tool takes a leading dash for an option, and a leading @ for a file of options."""
    return f"./{name}" if str(name).startswith(("-", "@")) else str(name)


def _words(shop: Workshop, main: Main, toolchain: Toolchain, out: Path) -> Words:
    sources, language = shop.sources, main.language
    parts = sources.parts(main)
    used = {main.name, *parts, *sources.headers}
    headers = {header for name in used for header in includes(sources.texts[name])}
    jars = [str(shop.root / name) for name in sources.files if name.suffix == ".jar"]
    folders = dict.fromkeys(folder for name in [main.name, *sources.others(main)] for folder in name.parents)
    runner = shop.require([language.runner], language.install) if language.runner else toolchain
    return {
        "tool": [str(toolchain.path)],
        "runner": [str(runner.path)],
        "root": [str(shop.root)],
        "out": [str(out)],
        "main": [_argument(main.name)],
        "module": [sources.module(main)],
        "parts": [_argument(part) for part in parts],
        # After the system's folders, so that the student's `math.h` does not hide <math.h>.
        "includes": [
            f"{option}./{folder}"
            for folder in sources.header_folders(main)
            for option in ("-iquote", "-idirafter")
        ],
        "libraries": [flag for start, flag in LIBRARIES.items() if any(h.startswith(start) for h in headers)],
        "classpath": [os.pathsep.join([str(out), *jars])],
        "sourcepath": [os.pathsep.join(map(_argument, folders))],
        "python_check": [Path(__file__).with_name("python_check.py").read_text()],
    }


def _fill(command: str, words: Words) -> list[str]:
    """A placeholder alone may become any number of arguments; inside a word it has one value."""
    argv = []
    for word in command.split():
        if whole := re.fullmatch(r"\{(\w+)\}", word):
            argv += words[whole[1]]
        else:
            argv.append(re.sub(r"\{(\w+)\}", lambda name: words[name[1]][0], word))
    return argv
