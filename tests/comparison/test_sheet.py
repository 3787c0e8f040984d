import pandas as pd
import pytest

from napari_uandme.comparison.sheet import checked, read_sheet, remarks, write_sheet
from napari_uandme.errors import UandmeError

TABLE = pd.DataFrame(
    {
        "File": ["a.csv", "sub/b.csv"],
        " Condition": ["NA", "5 µM, 1 h"],
        "Pixel size (µm)": [0.16, None],
        "notes": "x",
    }
)


@pytest.mark.parametrize(
    "saved_as",
    [
        {},
        {"sep": ";", "decimal": ",", "encoding": "cp1252"},
        {"sep": "\t", "encoding": "utf-16"},
        {"encoding": "utf-8-sig"},
        None,
    ],
)
def test_sheets_as_spreadsheets_save_them(tmp_path, saved_as):
    path = tmp_path / ("sheet.xlsx" if saved_as is None else "sheet.csv")
    TABLE.to_excel(path, index=False) if saved_as is None else TABLE.to_csv(path, index=False, **saved_as)
    sheet = checked(read_sheet(path))
    assert sheet["file"].tolist() == [str(tmp_path / "a.csv"), str(tmp_path / "sub/b.csv")]
    assert sheet[["condition", "replicate", "cell", "pixel_size"]].to_numpy().tolist() == [
        ["NA", "1", "a", 0.16],
        ["5 µM, 1 h", "1", "b", None],
    ]


def test_units_in_the_header_a_title_and_any_case(tmp_path):
    (tmp_path / "sheet.csv").write_text(
        "Run 3, 2024\n\nFILE,Condition,Pixel size (nm/px),frame_interval_ms,Exposure [ms],Precision (nm),dt\n"
        "a.csv,x,160,20,5,30,1\n\nb.csv,x\n"
    )
    sheet = checked(read_sheet(tmp_path / "sheet.csv"))
    numbers = sheet[["pixel_size", "frame_interval", "exposure", "precision"]]
    assert numbers.to_numpy().tolist() == [[0.16, 0.02, 0.005, 0.03], [None] * 4]
    assert sheet.index.tolist() == [4, 6]
    assert remarks(sheet) == ["These columns of the sheet were not used: dt."]


def test_a_saved_sheet_moves_with_its_folder(tmp_path):
    (first := tmp_path / "first").mkdir()
    write_sheet(
        read_sheet(pd.DataFrame({"file": [first / "a.csv"], "condition": "+drug"})), first / "sheet.csv"
    )
    moved = first.rename(tmp_path / "moved")
    assert read_sheet(moved / "sheet.csv").iloc[0, :2].tolist() == [str(moved / "a.csv"), "+drug"]


def test_files_of_one_name_in_two_folders_are_two_cells():
    sheet = checked(read_sheet(pd.DataFrame({"file": ["x/spots.csv", "y/spots.csv"], "condition": "a"})))
    assert sheet["cell"].nunique() == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("file,condition\n", "no files"),
        ("file,group\na.csv,x\n", "column named condition"),
        ("file,condition\na.csv,x\nb.csv,\n", "Row 3 .* no condition"),
        ("file,condition,replicate\na.csv,x,1\nb.csv,x,\n", "Row 3 .* no replicate"),
        ("file,condition\na.csv,x\n./a.csv,y\n", "a.csv twice"),
        ("file,condition\na.csv,Control\nb.csv,control\n", "Rows 2 and 3 .* 'Control' and 'control'"),
        ("file,condition,frame interval (Hz)\na.csv,x,50\n", "should be in us, ms, s"),
        ("file,condition,exposure\na.csv,x,1 ms\n", "exposure should be a number"),
    ],
)
def test_bad_sheets_get_one_sentence(tmp_path, text, message):
    (tmp_path / "sheet.csv").write_text(text)
    with pytest.raises(UandmeError, match=message):
        checked(read_sheet(tmp_path / "sheet.csv"))
