"""The programs whose tables we know, and what each means by its numbers without saying so."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from napari_uandme.data.tracks import Grid

FROM_0, FROM_1, CORNER = Grid(0), Grid(1), Grid(1, 0.5)


@dataclass(frozen=True)
class Program:
    """`signs` are columns that give it away, and `names` its own for some roles, as `columns.key` spells them."""

    kind: str
    signs: str = ""
    grid: Grid = Grid()
    names: Mapping[str, str] = field(default_factory=dict)
    length_unit: str | None = None
    time_unit: str | None = None
    no_track: int | None = None  # the id of spots that are in none
    may_branch: bool = False
    only_detects: bool = False  # so one spot a frame is no track
    in_imagej: bool = False  # whose unit of length may be a printer's


UNKNOWN = Program("a table")
# saSPT's and Spot-On's tables differ only in the column t, so this one must match exactly.
SPOT_ON = Program("a Spot-On table", "frame t trajectory x y", FROM_1, {}, "um", "s", no_track=-1)
# bsse-scf/pyMINFLUX, reader/_reader_v2.py
MINFLUX = Program(
    "a MINFLUX table", "tid tim x y", names={"channel": "fluo"}, length_unit="nm", time_unit="s"
)
PROGRAMS = (
    Program("an Imaris table", "positionx collection", CORNER, may_branch=True),
    Program("a TrackMate table", "positionx trackid", FROM_0, may_branch=True, in_imagej=True),
    Program("a TrackMate table with short names", "spotid trackid", FROM_0, may_branch=True, in_imagej=True),
    Program("a TrackMate table", "positionx quality", FROM_0, only_detects=True, in_imagej=True),
    Program("a MosaicSuite table", "trajectory npscore", Grid(0, 0.5)),
    Program("a swift table", "trackid segid", CORNER),
    Program("a PALMTracer table", "plane centroidx", FROM_1),
    Program("a quot table", "i0 xerr", FROM_0, no_track=-1),
    Program("a trackpy table", "mass ecc", FROM_0),
    Program("a ThunderSTORM table", "sigma bkgstd", CORNER, only_detects=True),
    Program("a ThunderSTORM table", "sigma1 bkgstd", CORNER, only_detects=True),
    Program("an AnDi table", "trajidx"),
    Program("a btrack table", "parent root generation", FROM_0),
    Program("a table of napari points", "axis0", FROM_0),
    # Its times start at 0, and its tracks are numbered within each cluster (CID).
    Program("an MTrackJ table", "tid pid", FROM_0, {"channel": "c"}, in_imagej=True),
    # Manual_Tracking.java. The degree sign in "Slice n°" comes in several spellings.
    *(
        Program(
            "a Manual Tracking table",
            f"track{n} slice{n}",
            FROM_1,
            {"track_id": f"track{n}", "frame": f"slice{n}"},
            "px",
        )
        for n in ("n", "no", "nâ")
    ),
    # UU-cellbiology/DoM_Utrecht: fits in pixel indices, and multiplies them by the pixel size.
    Program("a DoM table", "xlocerror falsepositive", FROM_1, no_track=0, only_detects=True),
    Program("pylake's kymograph tracks", "trackindex coordinate", FROM_0, {"x": "position coordinate"}),
    Program(
        "a Zeiss table",
        "firstframe numberframes",
        CORNER,
        {"frame": "firstframe", "x_err": "precision", "y_err": "precision"},
        only_detects=True,
    ),
    Program("an ONI table", "channel frame photons background", FROM_0, only_detects=True),
    Program("a .trk2 table", "positionx fluoinstensity"),
    MINFLUX,
)
# A column, the value with which it marks a row that is no measurement, and what such rows are.
NOT_MEASURED = {
    "dummy": (1, "points that the tracker only predicted"),  # btrack
    "interpolated": (1, "points that the tracker interpolated"),
    "isinterpolated": (1, "points that the tracker interpolated"),
    "trackvisible": (0, "spots that TrackMate's filters hide"),
    "falsepositive": (1, "spots marked as false"),  # DoM
    "vld": (0, "localisations marked as invalid"),  # MINFLUX
}


def program_of(keys: Collection[str]) -> Program | None:
    if set(keys) == set(SPOT_ON.signs.split()):
        return SPOT_ON
    return next((each for each in PROGRAMS if all(sign in keys for sign in each.signs.split())), None)
