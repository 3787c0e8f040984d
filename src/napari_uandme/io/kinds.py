"""Whether a path is tracks or a movie, and what to do with one that is neither."""

from collections import Counter
from pathlib import Path

TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".trc", ".trk2", ".dat")
SUFFIXES = (
    *TEXT_SUFFIXES,
    *(
        ".trxyt",
        ".xlsx",
        ".xls",
        ".parquet",
        ".xml",
        ".mat",
        ".mdf",
        ".hdf5",
        ".h5",
        ".npy",
        ".json",
        ".geff",
    ),
)
TIFF_SUFFIXES = (".tif", ".tiff")
MOVIE_SUFFIXES = (*TIFF_SUFFIXES, ".nd2", ".czi", ".lif")
_ADVICE = {
    ".avi .mp4 .mov .gif .png .jpg .jpeg .bmp .oib .oif .oir .vsi .lsm .stk .dv .sif .spe .cxd .dcimg": (
        "holds images that we cannot read: open it with another napari plugin and link that layer, or save it as TIFF"
    ),
    ".ims": "is an Imaris scene: export its Position statistics as CSV",
    ".msr .pmx": "is a MINFLUX session: export it from Imspector as .npy, or from pyMINFLUX as CSV",
    ".pkl .pickle": "holds pickled data, which is not safe to open: save the tracks as CSV",
    ".zip .gz .7z .rar .tar .npz": "is an archive: unpack it first",
    ".roi": "is an ImageJ ROI: give it as the regions of analysed tracks",
    ".ods .numbers .xlsb": "is a workbook that we cannot read: save it as .xlsx or CSV",
    ".rds .rdata": "is R's own format: save the tracks with write.csv",
}
ADVICE = {suffix: advice for suffixes, advice in _ADVICE.items() for suffix in suffixes.split()}


def is_movie(path: Path) -> bool:
    """A movie file, an OME-Zarr, or a folder of more TIFFs than files of tracks."""
    if not path.is_dir():
        return path.suffix.lower() in MOVIE_SUFFIXES
    if is_graph(path):
        return False
    return is_zarr(path) or len(files_in(path, TIFF_SUFFIXES)) > len(files_in(path, SUFFIXES))


def is_graph(folder: Path) -> bool:
    has_nodes = (folder / "nodes").is_dir() or (is_zarr(folder) and any(folder.glob("*/nodes/ids")))
    return folder.suffix == ".geff" or has_nodes


def is_zarr(folder: Path) -> bool:
    return any((folder / name).is_file() for name in (".zgroup", ".zattrs", "zarr.json"))


def holds_tracks(folder: Path) -> bool:
    return is_graph(folder) or (not is_movie(folder) and bool(files_in(folder, SUFFIXES)))


def track_files(folder: Path) -> tuple[list[Path], list[Path]]:
    """A folder's files of the commonest kind, and the others: trackers often save one result in two."""
    files = files_in(folder, SUFFIXES)
    counts = Counter(file.suffix.lower() for file in files)
    commonest = max(SUFFIXES, key=counts.__getitem__)
    return [f for f in files if f.suffix.lower() == commonest], [
        f for f in files if f.suffix.lower() != commonest
    ]


def files_in(folder: Path, suffixes: tuple[str, ...]) -> list[Path]:
    """Without the hidden files and locks that macOS and Office leave."""
    files = (file for file in folder.iterdir() if not file.name.startswith((".", "~$")))
    return sorted(file for file in files if file.suffix.lower() in suffixes)
