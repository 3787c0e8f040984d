"""Units of length: the ones not to believe, the user's word against the file's, and one unit on every axis."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from napari_uandme.data.tracks import AXES
from napari_uandme.errors import UandmeError
from napari_uandme.io.columns import MICROMETRES, UnknownColumns, option_number, unit_of

if TYPE_CHECKING:
    from napari_uandme.io.spots import Spots

WIDEST_FIELD = 2000  # micrometres: at a printer's 600 dpi, that is under 50 pixels


def settle(spots: "Spots") -> bool:
    """Bring every length to pixels, or to micrometres if x is metric. Returns whether it is."""
    _overrule(spots, spots.chosen)
    unit, pixel_size = spots.units.get("x"), spots.settings.get("pixel_size")
    sizes = MICROMETRES | {"px": pixel_size}
    metric = unit in MICROMETRES
    for name in [name for axis in spots.axes for name in (axis, f"{axis}_err") if name in spots.table]:
        own = spots.units.get(name) or spots.units.get(name[0]) or unit
        if own not in sizes or own == ("um" if metric else "px") or unit is None:
            continue
        size, target = sizes[own], 1.0 if metric else pixel_size
        if size and target:
            spots.table = spots.table.assign(**{name: spots.table[name] / (target / size)})
        elif name in AXES:
            raise UandmeError(
                f"{spots.name} has x in {unit} but {name} in {own}, and states no pixel size "
                "(Picasso's is in the .yaml file, which should lie beside it)."
            )
        else:
            spots.table = spots.table.drop(columns=name)
            spots.notes.append(f"{name} was not used: it is in {own}, but x is in {unit}.")
    if metric:
        converted = "" if unit == "um" else f", converted from the file's {unit}"
        spots.notes.append(f"Positions are in micrometres{converted}.")
    elif unit == "px":
        spots.notes.append("Positions are in pixels.")
    else:
        spots.notes.append(
            "No unit is stated, so positions count as pixels (if they are µm, give pixel size 1)."
        )
    if not metric and "z" in spots.table:
        spots.notes.append("z is taken to be on the same scale as x and y.")
    if pixel_size:
        spots.notes.append(f"The file gives a pixel size of {pixel_size:.6g} µm.")
    return metric


def _overrule(spots: "Spots", chosen: Mapping[str, str]) -> None:
    stated, given = spots.units.get("x"), unit_of(chosen.get("length_unit", ""))
    if dpi := option_number(chosen, "dpi"):
        if stated not in MICROMETRES:
            raise UandmeError(
                f"{spots.name} is not in inches or another unit of length, so leave out the dpi."
            )
        pixels = dpi * MICROMETRES[stated] / MICROMETRES["inch"]
        lateral = spots.table.columns.intersection(["x", "y", "x_err", "y_err"])
        spots.table = spots.table.assign(**{name: spots.table[name] * pixels for name in lateral})
        spots.notes.append(f"The file's {stated} became pixels, at {dpi:g} dpi.")
        given = "px"
    elif not given:
        _question_printers_units(spots, stated)
        return
    if stated and stated != given:
        spots.settings["pixel_size"] = None  # it rests on the unit that was overruled
    for name, unit in spots.units.items():
        if name in AXES or (name != "time" and unit == stated):
            spots.units[name] = None
    spots.units["x"] = given


def _question_printers_units(spots: "Spots", unit: str | None) -> None:
    """ImageJ takes a TIFF's resolution tag, which is often a screen's or a printer's, for its calibration."""
    if unit not in MICROMETRES or not (unit == "inch" or (spots.in_imagej and unit in ("mm", "cm"))):
        return
    if spots.table["x"].abs().max() * MICROMETRES[unit] < WIDEST_FIELD:
        return
    pixel_size = spots.settings.get("pixel_size")
    dpi = f"{MICROMETRES['inch'] / pixel_size:.4g}" if pixel_size else "96"
    raise UnknownColumns(
        f"{spots.name} has positions in {unit}, which ImageJ takes from a TIFF's dpi tag, not from the microscope",
        f"give the image's dpi (as in --column dpi={dpi}) and the true pixel size, or confirm the unit "
        f"(--column length_unit={unit})",
        spots.table[spots.axes].head(20),
        {"dpi": dpi} if pixel_size else {},
        {"dpi": ("72", "96", "300"), "length_unit": (unit,)},
    )
