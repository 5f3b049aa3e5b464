import zipfile
from datetime import date, datetime

import openpyxl
import pandas as pd
import pytest

from pylm.errors import PylmValueError, PylmWarning
from pylm.sources.files import read

pytestmark = pytest.mark.filterwarnings("error", "ignore:Left out what stands above")

TABLE = [
    ["level", "x", "ok", "day", "time"],
    ["None", 1 / 3, True, date(2024, 2, 1), datetime(2024, 2, 1)],
    ["F", 1.234, None, date(2024, 3, 1), datetime(2024, 2, 1, 12, 30)],
]


@pytest.fixture
def workbook(tmp_path):
    def save(**sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return save


@pytest.mark.parametrize(
    "sheets",
    [
        {"data": TABLE},
        {"data": [["A title"], [], *([None, *row] for row in TABLE)]},
        {"notes": [["Read me"], ["Made in 2024"]], "data": TABLE},
    ],
)
def test_types_and_layouts(workbook, sheets):
    frame = read(workbook(**sheets))
    assert list(frame.columns) == TABLE[0]
    assert frame.iloc[0].tolist() == TABLE[1]
    assert frame.drop(columns="ok").iloc[1].tolist() == ["F", 1.234, *TABLE[2][3:]]
    assert frame["ok"].dtype == pd.BooleanDtype()


def test_choosing_a_sheet(workbook):
    path = workbook(first=TABLE, second=[["a", "b"], [1, 2]])
    with pytest.warns(PylmWarning, match='sheet="second"'):
        assert len(read(path)) == 2
    assert read(path, sheet="second").shape == read(path, sheet=2).shape == (1, 2)
    with pytest.raises(PylmValueError, match="Did you mean 'second'"):
        read(path, sheet="Second")


def test_typed_text_among_numbers(workbook):
    path = workbook(data=[["x", "y"], [1.234, 1], ["2,5", "#DIV/0!"], [7.125, 3]])
    with pytest.raises(PylmValueError, match="column 'x', row 2: '2,5'"):
        read(path)
    assert read(path, columns=["x"], dec=",")["x"].tolist() == [1.234, 2.5, 7.125]
    with pytest.raises(PylmValueError, match="column 'y', row 2: '#DIV/0!'"):
        read(path, columns=["y"])


def test_numbers_among_text_keep_their_spelling(workbook):
    path = workbook(data=[["code", "y"], ["a", 1], ["b", 2], ["c", 3], [1.125, 4], [7, 5]])
    assert read(path)["code"].tolist() == ["a", "b", "c", "1.125", "7"]


def test_totals(workbook):
    with pytest.warns(PylmWarning, match="totals row"):
        assert len(read(workbook(data=[["g", "x"], ["a", 0.1], ["b", 0.2], ["Total", 0.1 + 0.2]]))) == 2


def test_a_signature_below_the_table(workbook):
    with pytest.warns(PylmWarning, match="Prepared by Ana"):
        frame = read(workbook(data=[["x", "y"], [1, 2.5], [3, 4.5], [], ["Prepared by Ana"]]))
    assert frame.to_dict("list") == {"x": [1, 3], "y": [2.5, 4.5]}


def test_opendocument_is_measured_before_it_is_loaded(tmp_path, monkeypatch):
    def saved_with(last_cell):
        cell = '<table:table-cell office:value-type="float" office:value="7"/>'
        gap = '<table:table-cell table:number-columns-repeated="1000"/>'
        rows = (
            f"<table:table-row>{cell}{cell}{gap}</table:table-row>"
            f'<table:table-row table:number-rows-repeated="90000">{gap}</table:table-row>'
            f"<table:table-row>{gap}{cell * last_cell}</table:table-row>"
        )
        with zipfile.ZipFile(tmp_path / "book.ods", "w") as archive:
            archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
            archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
            archive.writestr("content.xml", f'<table:table table:name="a">{rows}</table:table>')
        return tmp_path / "book.ods"

    assert read(saved_with(False), header=False).to_dict("list") == {"V1": [7], "V2": [7]}
    monkeypatch.setattr("python_calamine.CalamineWorkbook", None)
    with pytest.raises(PylmValueError, match="spans more than"):
        read(saved_with(True))


def test_damaged_and_oversized_workbooks(workbook, saved):
    path = workbook(data=TABLE)
    with pytest.raises(PylmValueError, match="truncated"):
        read(saved(path.read_bytes()[:-200], "cut.xlsx"))
    for strays in (["XFD1048576"], ["AU1048576"], ["D900000", "D900000"]):
        book = openpyxl.Workbook()
        for cell in strays:
            book.create_sheet()[cell] = 1
        book.save(path)
        with pytest.raises(PylmValueError, match="spans more than"):
            read(path)


@pytest.mark.parametrize("options", [{}, {"skip": 2}])
def test_a_cell_merged_over_rows_belongs_to_each(workbook, options):
    rows = [["g", "Weight", None], [None, "x", "y"], ["a", 1, 4], [None, 2, 7], ["b", 3, 5], [], [None, 4, 6]]
    book = openpyxl.load_workbook(path := workbook(data=[[], *([None, *row] for row in rows)]))
    for cells in ("B2:B3", "C2:D2", "B4:B5", "B6:B9", "A1:A3", "F1:F20"):
        book.active.merge_cells(cells)
    book.save(path)
    assert read(path, **options).to_dict("list") == {"g": [*"aabb"], "x": [1, 2, 3, 4], "y": [4, 7, 5, 6]}
