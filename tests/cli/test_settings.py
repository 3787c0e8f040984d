"""A setting is declared once, as a field."""

import pytest
import typer
from more_options import MoreOptions

import napari_uandme as uandme
from napari_uandme.cli.options import taking
from napari_uandme.data.settings import Detection


def parsed(kind, *arguments):
    app = typer.Typer()

    @app.command()
    @taking(kind)
    def command(**settings):
        return kind(**{name: value for name, value in settings.items() if value is not None})

    return app(list(arguments), standalone_mode=False)


def test_a_new_field_is_an_option_of_the_command():
    assert parsed(MoreOptions) == MoreOptions()
    typed = "--states", "2", "--normal", "--state-names", "bound, free", "--drift", "keep"
    assert parsed(MoreOptions, *typed) == MoreOptions(
        drift="keep", states=2, normal=True, state_names=["bound", "free"]
    )
    assert [parsed(Detection, *flag).dark for flag in ([], ["--dark"], ["--bright"])] == [None, True, False]


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"states": 2.5}, "whole number of 1 or more and at most 8, not 2.5"),
        ({"states": 9}, "at most 8"),
        ({"focal_depth": float("inf")}, "above zero"),
        ({"focal_depth": "deep"}, "should be a number"),
        ({"device": "gpu"}, "auto, cpu, cuda or mps"),
    ],
)
def test_a_value_outside_its_limits_is_refused(values, cause):
    with pytest.raises(uandme.UandmeError, match=cause):
        MoreOptions(**values)


def test_a_misspelt_keyword_names_the_settings():
    with pytest.raises(uandme.UandmeError, match="no setting 'pixelsize'.* pixel_size, "):
        uandme.analyse("cell.csv", pixelsize=0.1)
