"""The name under which conversion.py imports QuickTracks."""

from napari_uandme.layers.napari_internals import QuickTracks as Tracks

__all__ = ["Tracks"]
