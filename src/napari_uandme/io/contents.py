"""Which files in a folder are ours: each folder that we write lists them, with their checksums."""

import hashlib
import json
import re
from base64 import b64decode
from csv import DictReader
from html import unescape
from pathlib import Path, PureWindowsPath

CONTENTS = "uandme-files.json"
VERSION_1_TABLES = ("segments", "states", "distributions", "drift")


def write_contents(folder: Path) -> None:
    listed = {name: checksum(file) for name, file in _files(folder).items()}
    (folder / CONTENTS).write_text(json.dumps(listed, indent=1) + "\n", encoding="utf-8")


def read_contents(folder: Path) -> dict[str, str]:
    """Each file's path within the folder, and its checksum."""
    return {**json.loads((folder / CONTENTS).read_bytes())}


def checksum(file: Path) -> str:
    if file.suffix in (".json", ".csv", ".svg", ".html"):  # git changes the line ends of text on Windows
        return hashlib.sha256(file.read_bytes().replace(b"\r\n", b"\n")).hexdigest()
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def our_files(folder: Path) -> set[Path]:
    """Those that we wrote, and that nobody has changed since."""
    files = _files(folder)
    try:
        listed = read_contents(folder)
    except (OSError, ValueError, TypeError):
        names, inner = _written_by_version_1(folder)
    else:
        names = {name for name in listed.keys() & files.keys() if checksum(files[name]) == listed[name]}
        inner = {name.rpartition("/")[0] for name in listed if name.endswith(f"/{CONTENTS}")}
    ours = {files[name] for name in (*names, CONTENTS) if name in files}
    # A comparison's results may have been saved again since, so each speaks for itself.
    for name in inner & {name.rpartition("/")[0] for name in files if "/" in name}:
        ours |= our_files(folder / name)
    return ours


def _files(folder: Path) -> dict[str, Path]:
    """Links, and what they lead to, are never ours."""
    files: dict[str, Path] = {}
    for entry in sorted(folder.iterdir()):
        if entry.is_symlink():
            continue
        if entry.is_dir():
            files |= {f"{entry.name}/{name}": file for name, file in _files(entry).items()}
        else:
            files[entry.name] = entry
    return files


def _written_by_version_1(folder: Path) -> tuple[set[str], set[str]]:
    """The files, and the inner results folders, of an output from before there were lists."""
    if (folder / "run.json").is_file():
        tables = {name for table in VERSION_1_TABLES for name in (f"{table}.csv", f"saved/{table}.parquet")}
        return {"run.json", "points.parquet", "saved/review.json", *tables}, set()
    if not (folder / "report.html").is_file():
        return set(), set()
    # A page holds a copy of each table that lies beside it, and of the data of each figure.
    page = (folder / "report.html").read_text(encoding="utf-8", errors="replace")
    links = re.findall(r'<a download="([^"]+)" href="data:text/csv;base64,([^"]*)"', page)
    copies, names = {unescape(name): data for name, data in links}, {"report.html"}
    for name in copies:
        is_figure = bool(Path(Path(name).stem).suffix)
        names |= {f"figures/{name}", f"figures/{Path(name).stem}"} if is_figure else {name}
    if "files.csv" not in copies:
        return names | {"segments.csv", "dwell_times.csv"}, set()
    rows = DictReader(b64decode(copies["files.csv"]).decode("utf-8-sig").splitlines())
    stems = {re.sub(r"[^\w-]+", "_", PureWindowsPath(row["file"]).stem)[:80] for row in rows}
    found = (re.fullmatch(r"row\d+_(.*)", entry.name) for entry in folder.glob("results/*"))
    return names, {f"results/{match[0]}" for match in found if match and match[1] in stems}
