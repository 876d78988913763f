"""Finds the student whom a TA means."""

import unicodedata
from collections.abc import Mapping


def _loosely(text: str) -> str:
    """Without what typing or a spreadsheet changes: case, the form of accents, leading zeros, our guard."""
    text = unicodedata.normalize("NFC", text).strip().removeprefix("'").casefold()
    number = text.removesuffix(".0")
    return number.lstrip("0") if number.isdecimal() else text


def candidates(typed: str, names: Mapping[str, str]) -> list[str]:
    """The ids, of those in `names`, that the text may mean: by id if any fits, else by name."""
    if typed in names:
        return [typed]
    wanted = _loosely(typed)
    by_id = [identity for identity in names if _loosely(identity) == wanted]
    return by_id or [identity for identity, name in names.items() if _loosely(name) == wanted]
