"""Makes a class folder from the sample check-ins and the edits that make wrong versions of them.

python submissions/assemble.py DIR [--all]
"""

import argparse
import shutil
import tomllib
from pathlib import Path
from typing import NamedTuple

SAMPLES = Path(__file__).parent


class Sample(NamedTuple):
    name: str
    base: Path
    mistakes: tuple[dict, ...] = ()  # the `wrong` tables that it has; none, if it is correct
    in_demo: bool = True

    def write(self, parent: Path) -> Path:
        folder = shutil.copytree(self.base, parent / self.name)
        for edit in (edit for mistake in self.mistakes for edit in mistake["edits"]):
            file = folder / edit["file"]
            text = file.read_text(encoding="utf-8")
            if text.count(edit["find"]) != 1:
                raise ValueError(f"{self.name}: expected {edit['find']!r} exactly once in {file.name}")
            file.write_text(text.replace(edit["find"], edit["replace"]), encoding="utf-8")
        return folder


def samples(source: Path = SAMPLES) -> dict[str, Sample]:
    found = [Sample(folder.name, folder) for folder in sorted(source.glob("correct-*"))]
    for file in sorted(source.glob("wrong-*.toml")):
        tables = tomllib.loads(file.read_text(encoding="utf-8"))
        singles = {table["name"]: table for table in tables["wrong"]}
        groups = [([table["name"]], table) for table in tables["wrong"]]
        groups += [(table["of"], table) for table in tables.get("pair", [])]
        for names, table in groups:
            name = f"{file.stem}-{'-and-'.join(names)}"
            mistakes = tuple(singles[each] for each in names)
            found.append(Sample(name, source / tables["base"], mistakes, table.get("demo", False)))
    return {sample.name: sample for sample in found}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Make a class folder of the sample check-ins.")
    parser.add_argument("folder", type=Path, help="a folder that does not exist yet")
    parser.add_argument("--all", action="store_true", help="every wrong version, not only the demo's")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True)
    for sample in samples().values():
        if arguments.all or sample.in_demo:
            sample.write(arguments.folder)
