"""Zip files and wheels, made in memory from the installed package. The same files give the same bytes."""

import csv
import io
import stat
from base64 import urlsafe_b64encode
from hashlib import sha256
from importlib.metadata import distribution
from importlib.resources import files as package_folder
from pathlib import Path
from typing import NamedTuple
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from grader import __version__

from .writing import Files

_NAME = "donut_grader"
_NOT_CODE = ("__pycache__", "bundled_lab")


class Wheel(NamedTuple):
    name: str
    content: bytes


def package_files(package: str) -> dict[str, bytes]:
    """A package's code and templates, by their names in a wheel. The bundled lab is not among them."""
    folder = Path(str(package_folder(package)))
    names = (path.relative_to(folder.parent) for path in sorted(folder.rglob("*")) if path.is_file())
    return {
        name.as_posix(): (folder.parent / name).read_bytes()
        for name in names
        if not any(part in _NOT_CODE or part.startswith(".") for part in name.parts)
    }


def zipped(files: Files) -> bytes:
    buffer = io.BytesIO()
    with ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            member = ZipInfo(name)
            member.external_attr = (stat.S_IFREG | (0o755 if content.startswith(b"#!") else 0o644)) << 16
            archive.writestr(member, content, ZIP_DEFLATED)
    return buffer.getvalue()


def _metadata(version: str) -> dict[str, str]:
    installed = distribution(_NAME)
    fields = [("Metadata-Version", "2.1"), ("Version", version)]
    fields += [(field, installed.metadata[field]) for field in ("Name", "Summary", "Requires-Python")]
    fields += [("Requires-Dist", need) for need in installed.requires or () if "extra ==" not in need]
    return {
        "METADATA": "".join(f"{field}: {value}\n" for field, value in fields),
        "WHEEL": f"Wheel-Version: 1.0\nGenerator: {_NAME}\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "entry_points.txt": installed.read_text("entry_points.txt") or "",
    }


def _record(files: Files, own_name: str) -> bytes:
    text = io.StringIO()
    rows = csv.writer(text, lineterminator="\n")
    for name, content in files.items():
        digest = urlsafe_b64encode(sha256(content).digest()).rstrip(b"=").decode()
        rows.writerow([name, f"sha256={digest}", len(content)])
    rows.writerow([own_name, "", ""])
    return text.getvalue().encode()


def wheel_name(label: str) -> str:
    """`label` becomes the local part of the version, so that pip tells two of them apart."""
    return f"{_NAME}-{__version__}+{label}-py3-none-any.whl"


def build_wheel(files: Files, label: str) -> Wheel:
    version = f"{__version__}+{label}"
    about = f"{_NAME}-{version}.dist-info"
    files = {**files, **{f"{about}/{name}": text.encode() for name, text in _metadata(version).items()}}
    record = f"{about}/RECORD"
    return Wheel(wheel_name(label), zipped({**files, record: _record(files, record)}))
