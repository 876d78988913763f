"""Fills the templates in this package's `templates` folder."""

import shlex
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape

from grader.reports import wording
from grader.text import listed


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=select_autoescape(["html.jinja"], default=False),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"listed": listed, "number": wording.number, "quoted": shlex.quote}
    return environment


def fill(template: str, **values: object) -> str:
    return _environment().get_template(f"{template}.jinja").render(values)
