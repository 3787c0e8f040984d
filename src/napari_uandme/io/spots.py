"""What every reader hands over, and the one place where units, times and branches are settled."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from napari_uandme.data.settings import Calibration
from napari_uandme.data.tracks import AXES, LARGEST_NUMBER, Grid, Tracks, check_size
from napari_uandme.errors import UandmeError
from napari_uandme.io import branches, lengths, timing
from napari_uandme.io.columns import INTERVALS, SECONDS, listed, option_number, unit_of

NO_TRACK = "spots with no track"
UNEVEN = "The times are uneven, so each step keeps its real duration; the frame interval is a typical one."


class UnlinkedDetections(UandmeError):
    """A file of spots that are not linked into tracks yet. `detections` holds them."""

    def __init__(self, detections: "Detections") -> None:
        super().__init__(
            f"{detections.name} has no track_id column, so its spots are not linked into tracks yet: "
            "link them (uandme link), or name the column (--column track_id=NAME)."
        )
        self.detections = detections


@dataclass(frozen=True, eq=False)
class Detections:
    """Spots before linking: `table` has frame, x[, y[, z]], and perhaps errors, uneven times and a source."""

    table: pd.DataFrame
    calibration: Calibration = field(default_factory=Calibration)
    name: str = "detections"
    notes: tuple[str, ...] = ()
    left_out: Mapping[str, int] = field(default_factory=dict)
    grid: Grid = Grid()

    @property
    def axes(self) -> list[str]:
        return [axis for axis in AXES if axis in self.table]


@dataclass(eq=False)
class Spots:
    """A file's content as it was written, which `tracks` or `detections` then uses up.

    `table` has x, frame or time, and any other of the roles in `columns.KNOWN`. Its track_id is missing for
    spots with no track. A `chain` column numbers unbranched runs, for formats that list their links;
    `may_branch` is for those that allow branches without listing links. `units` is by column.
    `chosen` has what the user said of the file, by the names in `columns.OPTIONS`.
    """

    name: str
    kind: str
    table: pd.DataFrame
    units: dict[str, str | None] = field(default_factory=dict)
    settings: dict[str, float | None] = field(default_factory=dict)  # as in Calibration
    grid: Grid = Grid()
    may_branch: bool = False
    in_imagej: bool = False  # whose unit of length may be a printer's
    step: float | None = None  # the time per frame, in units["time"], for files that have no times
    chosen: Mapping[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    left_out: dict[str, int] = field(default_factory=dict)

    def tracks(self) -> Tracks:
        if "track_id" not in self.table or self.table["track_id"].isna().all():
            raise UnlinkedDetections(self.detections())
        self.leave_out(self.table["track_id"].isna(), NO_TRACK)
        calibration = self._settle()
        self._cut_branches()
        tracks = Tracks.from_table(
            self.table, calibration, source=self.name, left_out=self.left_out, grid=self.grid
        )
        return replace(tracks, notes=self._report(f" in {len(tracks.bounds) - 1:,} tracks"))

    def detections(self) -> Detections:
        self.table = self.table.drop(columns=["track_id", "chain"], errors="ignore")
        calibration = self._settle()
        # As one-point tracks, the spots pass through the same gate as all other input.
        alone = self.table.assign(track_id=np.arange(len(self.table)))
        table = Tracks.from_table(alone, source=self.name).table.drop(columns="track_id")
        table = table if "source" in self.table else table.drop(columns="source")
        return Detections(table, calibration, self.name, self._report(""), self.left_out, self.grid)

    def leave_out(self, rows: pd.Series | np.ndarray, reason: str) -> None:
        if count := int(rows.sum()):
            self.left_out[reason] = self.left_out.get(reason, 0) + count
            self.table = self.table[~rows]

    def has_one_point_a_frame(self) -> bool:
        moments = self.table.filter(["source", "channel", "frame" if "frame" in self.table else "time"])
        return len(moments) > 1 and not moments.duplicated().any()

    @property
    def axes(self) -> list[str]:
        return [axis for axis in AXES if axis in self.table]

    def _report(self, grouping: str) -> tuple[str, ...]:
        return (
            f"Read {len(self.table):,} points{grouping} ({len(self.axes)}D) from {self.kind}.",
            *self.notes,
            *(f"Left out {count:,} {reason}." for reason, count in self.left_out.items()),
        )

    def _settle(self) -> Calibration:
        check_size(len(self.table), self.name)
        self._part_channels()
        if (
            "z" in self.table
            and self.table["z"][np.isfinite(self.table["z"])].agg(["min", "max"]).nunique() < 2
        ):
            self.table = self.table.drop(columns=["z", "z_err"], errors="ignore")
            self.notes.append("z never changes, so the data are 2D.")
        self.leave_out(~np.isfinite(self.table[self.axes]).all(axis=1), "points without a position")
        if self.table.empty:
            raise UandmeError(f"{self.name} holds no point with a position in {' and '.join(self.axes)}.")
        if self.axes == ["x", "y"] and (self.table["y"] == 0).all() and self.table["x"].any():
            self.table = self.table.drop(columns=["y", "y_err"], errors="ignore")
            self.notes.append("y is always 0, so the data are 1D.")
        self._settle_times()
        self._settle_grid()
        in_micrometres = lengths.settle(self)
        self._note_errors()
        return Calibration("um" if in_micrometres else "px").updated("file", **self.settings)

    def _part_channels(self) -> None:
        """Each channel is a field of view of its own, so that no track or link can join two."""
        wanted = self.chosen.get("only_channel")
        if "channel" not in self.table:
            self.notes += ["The file has no channels, so the choice of one was not used."] * bool(wanted)
            return
        channels = self.table["channel"].astype("string").fillna("none")
        found = sorted(channels.unique())
        if wanted:
            if wanted not in found:
                raise UandmeError(f"{self.name} has no channel {wanted}: it has {listed(found)}.")
            self.leave_out((channels != wanted).astype(bool), "points of other channels")
        elif len(found) > 1:
            files = self.table["source"].astype("string") if "source" in self.table else self.name
            self.table = self.table.assign(source=(files + " channel " + channels).astype("category"))
            self.notes.append(
                f"The channels ({listed(found)}) are kept apart, as fields of view. "
                f"To take only one: --column only_channel={found[0]}."
            )

    def _settle_grid(self) -> None:
        if (self.grid.first_frame or 0) > self.table["frame"].min():  # renumbered since the program wrote it
            self.grid = replace(self.grid, first_frame=None)
        for option in ("first_frame", "first_pixel"):
            if (number := option_number(self.chosen, option)) is not None:
                self.grid = replace(self.grid, **{option: number})

    def _track_numbers(self) -> np.ndarray:
        if "track_id" not in self.table:
            return np.zeros(len(self.table), int)
        names = [name for name in ("source", "track_id") if name in self.table]
        return self.table.groupby(names, observed=True, sort=False).ngroup().to_numpy()

    def _settle_times(self) -> None:
        if "time_unit" in self.chosen and ("time" in self.table or self.step):
            self.units["time"] = unit_of(self.chosen["time_unit"])
        elif "time_unit" in self.chosen:
            self.notes.append("The file has no times, so time_unit was not used.")
        self._take_interval(self.step)
        if "time" in self.table and self.units.get("time") != INTERVALS:
            times = self.table["time"].to_numpy()
            if "frame" in self.table:
                frames = self.table["frame"].to_numpy()
                clock = timing.from_frames(times, frames, self._track_numbers(), self.name)
            elif not (np.abs(times) < LARGEST_NUMBER).all():
                raise UandmeError(f"{self.name}: a point has no time.")
            else:
                clock = timing.from_times(times, self._track_numbers())
                self.notes.append("Frames were worked out from the times.")
            self.table = self.table.drop(columns="time").assign(frame=clock.frames)
            self._take_interval(clock.interval)
            if clock.uneven is not None:
                self.table["time"] = clock.uneven
        if "time" in self.table:
            self.notes.append(UNEVEN)
        if interval := self.settings.get("frame_interval"):
            self.notes.append(f"The file gives a frame interval of {interval:.6g} s.")

    def _take_interval(self, step: float | None) -> None:
        """Believe the file's time per frame, unless it is the one second that stands for no calibration."""
        if not step or self.settings.get("frame_interval"):
            return
        unit = self.units.get("time")
        if step == 1 and unit == "s" and "time_unit" not in self.chosen:
            self.notes.append(
                "The file's seconds only count frames, so time is taken as uncalibrated: "
                "give the frame interval, even if it is 1 s."
            )
        elif unit in SECONDS:
            self.settings["frame_interval"] = float(f"{step * SECONDS[unit]:.12g}")
        elif step != 1:
            self.notes.append(
                f"Times rise by {step:.6g} a frame, in no stated unit: give the frame interval."
            )

    def _note_errors(self) -> None:
        if "x_err" in self.table and (unusable := int((~(self.table["x_err"] > 0)).sum())):
            self.notes.append(f"{unusable:,} per-point errors are blank or not above zero, so are unknown.")

    def _cut_branches(self) -> None:
        table = self.table
        if "chain" not in table and not self.may_branch:
            return
        frames = table["frame"].to_numpy()
        if "chain" in table:
            chain = table["chain"].to_numpy()
        else:
            track = self._track_numbers()
            if not pd.DataFrame({"track": track, "frame": frames}).duplicated().any():
                return
            positions = table[self.axes].to_numpy().clip(-LARGEST_NUMBER, LARGEST_NUMBER)
            chain = branches.chains(frames, branches.infer_links(track, frames, positions))
        ids, cut = branches.name_pieces(table["track_id"], chain, frames)
        if cut:
            self.table = table.assign(track_id=ids)
            self.notes.append(f"Tracks that split or merge ({cut:,}) were cut there: 7 becomes 7_1, 7_2...")
