"""What was done, in words for a paper's methods section."""

from collections.abc import Sequence
from importlib.metadata import version

from napari_uandme.data.results import Result
from napari_uandme.reports.plots import shown_unit
from napari_uandme.review import edits, regions
from napari_uandme.review.filters import Filter, excluded_segments, excluded_tracks

ORIGINS = {"user": "given", "file": "from the file", "estimated": "estimated", "assumed": "assumed"}
KINETICS = (
    "Dwell-time survival was estimated by the Kaplan-Meier method from each step's likeliest state, with each "
    "track's first and last visits censored."
)
COMPARISON = (
    "One set of states was fitted to all files together, and then each cell's shares, D and α to its own steps. "
    "Cells are shown as SuperPlots [3]. The sample was the replicates (paired where two conditions name the same "
    "ones), or the cells where a condition has one replicate. Differences of means have 95% intervals and "
    "two-sided p-values from a hierarchical bootstrap [4], studentised and with normally distributed "
    "replicate effects; p_holm is corrected for all the comparisons in the table."
)
REFERENCES = [
    "[1] S. Asghar, R. Ni and G. Volpe, U-Net 3+ for Anomalous Diffusion Analysis enhanced with Mixture "
    "Estimates (U-AnD-ME) in particle-tracking data (2025), doi:10.1088/2515-7647/adf9aa.",
    "[2] G. Muñoz-Gil et al., Objective comparison of methods to decode anomalous diffusion, Nature "
    "Communications 12, 6253 (2021).",
    "[3] S. J. Lord, K. B. Velle, R. D. Mullins and L. K. Fritz-Laylin, SuperPlots: Communicating "
    "reproducibility and variability in cell biology, Journal of Cell Biology 219, e202001064 (2020).",
    "[4] V. Saravanan, G. J. Berman and S. J. Sober, Application of the hierarchical bootstrap to "
    "multi-level data in neuroscience, Neurons, Behavior, Data Analysis, and Theory 3(5) (2020).",
]


def settings(result: Result) -> dict[str, str]:
    """Each setting that has a value, with its unit and where it came from."""
    length = shown_unit(result.length_unit)
    units = {"pixel_size": "µm", "frame_interval": "s", "exposure": result.time_unit}
    units |= dict.fromkeys(("precision", "precision_z", "focal_depth"), length)
    described = {}
    for name, used in result.record.settings.items():
        if (value := used.value) is not None:
            text = f"{value:.4g} {units[name]}" if name in units else str(value)
            origin = ORIGINS.get(used.origin) if name in units else None
            described[name] = f"{text} ({origin})" if origin else text
    return described


def analysis(results: Sequence[Result]) -> str:
    """The analysis of one experiment, or of several with shared states."""
    described = [settings(result) for result in results]
    listed = []
    for name in dict.fromkeys(name for each in described for name in each):
        values = {each.get(name) for each in described}
        words = name.replace("precision", "localisation error").replace("_", " ")
        listed.append(f"{words} {values.pop() if len(values) == 1 else 'as listed for each file'}")
    tracks = sum(result.segments["track"].nunique() for result in results)
    drifted = sum(r.drift.loc[r.drift["removed"], "source"].nunique() for r in results if len(r.drift))
    recut = sum(result.segments.loc[result.segments["edited"], "track"].nunique() for result in results)
    sentences = [
        f"{tracks:,} tracks in {len(results[0].axes)}D were analysed with napari-uandme",
        f"{version('napari-uandme')}, which builds on U-AnD-ME [1], a method from the Anomalous Diffusion",
        "Challenges [2]. A U-Net 3+ network found the",
        "change points. The states, their shares of the molecules and their rates were fitted by maximum",
        "likelihood as one hidden Markov model of fractional Brownian motion (MSD = 2 · dimensions · K · t^α),",
        "seen with localisation error, motion blur, gaps, loss from the focus, a search radius and wrong links.",
        "Its 90% intervals treat tracks as the sample. Each segment's α and K have its state as their prior.",
        f"Settings: {'; '.join(listed)}.",
        f"Drift was removed in {drifted} of the fields of view." if drifted else "No drift was removed.",
    ]
    if recut:
        sentences.append(f"Change points were edited by hand in {recut} of the tracks.")
    if any(regions.regions_of(result) for result in results):
        sentences.append(regions.RULE)
    return " ".join(sentences)


def cautions(results: Sequence[Result]) -> list[str]:
    """Their warnings, and settings that could pass for a difference between these results."""
    lines = list(dict.fromkeys(line for result in results for line in result.record.warnings))
    times = [result.frame_time for result in results]
    errors = [result.setting("precision") for result in results]
    if max(errors) > 1.5 * min(errors):
        lines.append(
            f"The localisation error runs from {min(errors):.2g} to {max(errors):.2g} "
            f"{shown_unit(results[0].length_unit)}. A larger error hides slow motion, so compare the "
            "immobile and slow states together."
        )
    if max(times) > 1.05 * min(times):
        lines.append(
            f"The frame intervals run from {min(times):g} to {max(times):g} s. D is measured over one frame, "
            "so it differs between them unless α is 1, and so do the change points that can be seen."
        )
    return lines


def left_out(result: Result, selection: Filter) -> list[str]:
    """What the reading, the analysis, hand edits and the filter left out."""
    lines = [f"{reason} (points: {count:,})" for reason, count in result.record.left_out.items() if count]
    segments, excluded = result.segments, excluded_segments(result)
    if excluded.any():
        lines.append(f"Excluded by hand: {', '.join(excluded_tracks(result).values())}")
    if hidden := (~selection.mask(result) & ~excluded).sum():
        lines.append(f"{hidden:,} of {len(segments):,} segments, by the filter: {selection.describe()}")
    if waiting := len(edits.unplaced(result)):
        lines.append(f"Earlier hand edits of tracks that this analysis lacks: {waiting}")
    return lines
