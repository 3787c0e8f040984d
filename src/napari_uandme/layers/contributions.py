"""The reader, writer and samples that napari.yaml names."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import napari
import npe2
from napari.layers import Layer
from napari.layers import Tracks as TracksLayer

from napari_uandme.data.results import tracks_of
from napari_uandme.data.tracks import Tracks
from napari_uandme.errors import UandmeError
from napari_uandme.io.andi2020 import is_task_file, task_tracks
from napari_uandme.io.kinds import holds_tracks
from napari_uandme.io.reading import read_tracks
from napari_uandme.io.result_folder import is_result, load_result
from napari_uandme.io.writing import write_tracks
from napari_uandme.layers.conversion import layer_data, origin_of
from napari_uandme.layers.placement import top_image

PLUGIN, WIDGET = "napari-uandme", "Analyse tracks"
LARGE_FILE = 3_000_000  # bytes: napari reads on the GUI thread, so larger files go to the panel's worker
FRAME_LIMIT = 10**9  # napari's time slider counts in 32 bits, across all layers
NAPARI_CSV = (b"index,axis-0", b"index,shape-type")


def get_reader(path: str | list[str]) -> Callable[[str | list[str]], list[Any]]:
    return read


def read(path: str | list[str]) -> list[Any]:
    """Tracks as a layer. The panel opens too, and takes over if it must ask, explain or take its time."""
    paths = [Path(name) for name in ([path] if isinstance(path, str) else path)]
    if is_napari_own(paths[0]):
        return npe2.read([str(name) for name in paths], stack=len(paths) > 1, plugin_name="napari")
    viewer = napari.current_viewer()
    if viewer is None:
        return read_layer_data(paths, None)
    plain = all(name.is_file() and not is_result(name) for name in paths)
    if plain and sum(name.stat().st_size for name in paths) < LARGE_FILE:
        try:
            layers = read_layer_data(paths, top_image(viewer.layers))
        except UandmeError:
            pass  # the panel will meet it again, and can ask for the columns, offer linking or say why not
        else:
            open_panel(viewer)
            return layers
    open_panel(viewer).open(paths)
    return [(None,)]


def read_layer_data(paths: Sequence[Path], image: Layer | None, columns: Any = None) -> list[Any]:
    """Tracker files as the fields of view of one layer, or a results folder as the layer it came from."""
    if len(paths) == 1 and is_task_file(paths[0]):
        return _task_layer_data(paths[0])
    if not any(map(is_result, paths)):
        return [layer_data(drawable(read_tracks(paths, columns=columns)), image)]
    if len(paths) > 1:
        raise UandmeError("Open one results folder at a time.")
    result = load_result(paths[0])
    return [layer_data(drawable(tracks_of(result)), image, result)]


def drawable(tracks: Tracks) -> Tracks:
    """The same tracks, if napari's time slider can hold their frames."""
    if (furthest := tracks.table["frame"].abs().max()) >= FRAME_LIMIT:
        raise UandmeError(
            f"{tracks.sources[0]} has a frame number of {furthest:,}, which is beyond napari's time slider: "
            "check the frame column, or use `uandme analyse`."
        )
    return tracks


def _task_layer_data(path: Path) -> list[Any]:
    """A layer for each number of dimensions, with 2D on top. All have the same axes, to share one slider."""
    kinds = {len(tracks.axes): tracks for tracks in task_tracks(path)}
    layers = {n: layer_data(kinds[n], ndim=4 if 3 in kinds else 3) for n in (3, 1, 2) if n in kinds}
    return [(data, more | {"name": f"{path.name} ({n}D)"}, kind) for n, (data, more, kind) in layers.items()]


def is_napari_own(path: Path) -> bool:
    """Points and Shapes that napari saved, which reach us if we are the default, and folders of images."""
    if path.is_dir():
        return not is_result(path) and not holds_tracks(path)
    try:
        with path.open("rb") as file:
            return file.read(20).startswith(NAPARI_CSV)
    except OSError:
        return False


def open_panel(viewer: napari.Viewer) -> Any:
    return viewer.window.add_plugin_dock_widget(PLUGIN, WIDGET)[1]


def write(path: str, data: Any, attributes: dict[str, Any]) -> list[str]:
    """Save a Tracks layer as a table. napari has already asked about replacing a file."""
    kept = ("name", "metadata", "scale", "units", "affine")
    layer = TracksLayer(data, **{name: attributes[name] for name in kept if name in attributes})
    write_tracks(origin_of(layer).calibrated, Path(path), overwrite=True)
    return [path]


def sample_layer_data(key: str) -> tuple[Any, ...]:
    from napari_uandme.simulation.samples import sample

    return layer_data(sample(key))


def _sample(key: str) -> Callable[[], list[Any]]:
    def load() -> list[Any]:
        if viewer := napari.current_viewer():
            open_panel(viewer)
        return [sample_layer_data(key)]

    return load


two_states, binding, transport, dimers = map(_sample, ("two_states", "binding", "transport", "dimers"))
