"""A listing as plain lines and as JSON. Both are made a piece at a time, so that a long one streams."""

from collections.abc import Iterable, Iterator

import msgspec

from .items import COMMENT, Heading, Item, Note, Table, Value


def plain_text(items: Iterable[Item]) -> Iterator[str]:
    for number, item in enumerate(items):
        match item:
            case Heading(text):
                yield f"\n{COMMENT}{text}\n" if number else f"{COMMENT}{text}\n"
            case Note(text):
                yield f"{COMMENT}{text}\n"
            case Value(lines=lines):
                yield from (line + "\n" for line in lines)
            case Table():
                for index, row in enumerate(item.rows):
                    if item.title and not index:
                        yield f"{COMMENT}{item.title}:\n"
                    yield "\n".join(item.lines(row)) + "\n"


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def json_text(items: Iterable[Item]) -> Iterator[str]:
    """One object, with a member for each value and each table."""
    notes = []
    yield '{"format":1'
    for item in items:
        match item:
            case Note(text):
                notes.append(text)
            case Value(key, value):
                yield f",\n{_json(key)}:{_json(value)}"
            case Table():
                yield f",\n{_json(item.key)}:["
                for index, row in enumerate(item.rows):
                    yield f"{',' if index else ''}\n {_json(row)}"
                yield "]"
    yield f',\n"notes":{_json(notes)}}}\n'
