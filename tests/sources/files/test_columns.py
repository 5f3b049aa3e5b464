import io
from datetime import date

import numpy as np
import pandas as pd
import pytest

from pylm.errors import PylmValueError, PylmWarning
from pylm.sources.files import read

pytestmark = pytest.mark.filterwarnings("error")


def column(cells, sep=",", **options):
    fields = (f'"{cell}"' if sep in cell else cell for cell in cells)
    lines = [f"id{sep}x", *(f"{row}{sep}{field}" for row, field in enumerate(fields))]
    values = read(io.BytesIO("\n".join(lines).encode()), **options)["x"]
    return [None if pd.isna(value) else value for value in values]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1e3", "+2", " .5 ", "-Inf"], [1000, 2, 0.5, -np.inf]),
        (["1", "NA", "", "n/a", "#N/A", "NULL", "."], [1, *[None] * 6]),
        (["1,234.5", "2,000", "12,34,567"], [1234.5, 2000, 1234567]),
        (["1.234,5", "2.000"], [1234.5, 2000]),
        (["1\xa0234,5", "1'000"], [1234.5, 1000]),
        (["0,125", "1,250"], [0.125, 1.25]),
        (["−1", "(2.5)", "3.5-", "４"], [-1, -2.5, -3.5, 4]),
        (["$1,200.50", "-$3", "($4)"], [1200.5, -3, -4]),
        ([" $ 1,200.00 ", " $ (300.00)", " $ -   "], [1200, -300, 0]),
        (["120,-", "99,50", "1.200,--"], [120, 99.5, 1200]),
        (["1,5 ₽", "₽  2"], [1.5, 2]),
        (["2024-01-31 09:00 IST"] * 2, ["2024-01-31 09:00 IST"] * 2),
        (["2024-01-15-001", "2024-01-15 - 2024-01-21"], ["2024-01-15-001", "2024-01-15 - 2024-01-21"]),
        (["(1,2]", "(2,3]"], ["(1,2]", "(2,3]"]),
        (["20240115_001", "20240115_002"], ["20240115_001", "20240115_002"]),
        (["2024-01-31 09:00-17:00"], ["2024-01-31 09:00-17:00"]),
        (["a", "<NA>", "\\N"], ["a", None, None]),
        (["E11.9", "Rm 2.14"], ["E11.9", "Rm 2.14"]),
        (["TRUE", "false", "NA"], [True, False, None]),
        (["F", "F", "None", "n/a", "NA"], ["F", "F", "None", "n/a", None]),
        (["18-34", "35-49", "50-64", "65+"], ["18-34", "35-49", "50-64", "65+"]),
        (["1,000+", "500+", "10+"], ["1,000+", "500+", "10+"]),
        (["1+", "2-", "3+", "2"], ["1+", "2-", "3+", "2"]),
        (["(2019)", "(1994)"], ["(2019)", "(1994)"]),
        (["*", "", "*"], ["*", None, "*"]),
        (["1.6 diesel", "2.0 petrol"], ["1.6 diesel", "2.0 petrol"]),
        (["1st", "2nd", "3A"], ["1st", "2nd", "3A"]),
        (["1.2.3", "10.0.0.1"], ["1.2.3", "10.0.0.1"]),
        (["12-34-56", "65-43-21"], ["12-34-56", "65-43-21"]),
    ],
)
def test_values(cells, expected):
    assert column(cells) == expected


@pytest.mark.parametrize(
    ("cells", "dtype"),
    [
        ("100000 -2 +3", "int64"),
        ("100000 NA 3", "Int64"),
        ("1,000,000 (2)", "int64"),
        ("1.0 2", "float64"),
        ("1e+05 2", "float64"),
        ("1 Inf", "float64"),
        ("1 9007199254740993", "float64"),
    ],
)
def test_whole_numbers_are_integers(cells, dtype):
    lines = ["g\tx", *(f"a\t{cell}" for cell in cells.split())]
    assert read(io.BytesIO("\n".join(lines).encode()))["x"].dtype == dtype


@pytest.mark.parametrize("dec", ".,")
def test_numbers_round_trip(dec):
    random = np.random.default_rng(1)
    numbers = (random.normal(size=2000) * 10.0 ** random.integers(-300, 300, 2000)).tolist()
    assert column([repr(number).replace(".", dec) for number in numbers], sep=";") == numbers


@pytest.mark.parametrize(
    "spelling",
    ["%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d-%b-%y", "%d%b%Y", "%B %d, %Y"],
)
def test_dates(spelling):
    days = [date(2024, 2, 1), date(2024, 9, 30), date(2023, 5, 4), date(2023, 7, 4)]
    assert column([*(day.strftime(spelling) for day in days), ""]) == [*days, None]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["2024-01-31", "2024-01-31 12:30:01.25"], ["2024-01-31", "2024-01-31 12:30:01.25"]),
        (["1/31/2024 12:05 AM", "1/2/2024 1:05 PM"], ["2024-01-31 00:05", "2024-01-02 13:05"]),
        (["2024-01-31T12:00Z", "2024-01-31 12:00 -03:30"], ["2024-01-31 12:00Z", "2024-01-31 15:30Z"]),
        (["2024/01/31 1:00 PM EST", "2024/07/31 1:00 PM EDT"], ["2024-01-31 18:00Z", "2024-07-31 17:00Z"]),
        (["2024/01/31 9:00 GMT+2", "2024/01/31 9:00 UTC+5:30"], ["2024-01-31 07:00Z", "2024-01-31 03:30Z"]),
        (["Wed Jan 31 2024 09:00:00 GMT+0100 (Central European Time)"], ["2024-01-31 08:00Z"]),
        (["31JAN2024:09:05:07,5", "31 Jan 2024 at 1:05 p.m."], ["2024-01-31 9:05:07.5", "2024-01-31 13:05"]),
    ],
)
def test_times(cells, expected):
    assert column(cells) == [pd.Timestamp(moment) for moment in expected]


@pytest.mark.parametrize(
    "spelling",
    ["%Y-%m-%d %H:%M IST", "%a %b %d %H:%M:%S %Y", "%Y%m%dT%H%M%S", "%d.%m.%Y %H.%M", "%d mars %Y"],
)
def test_times_in_other_spellings_do_not_become_levels(spelling):
    moments = [pd.Timestamp(2024, 1, day, 9, 5) for day in (1, 20, 31)]
    cells = [moment.strftime(spelling) for moment in moments]
    with pytest.raises(PylmValueError, match=r"row 1: .* unknown spelling, language or zone"):
        column(cells)
    assert [moment.day for moment in column(cells, date_format=spelling)] == [1, 20, 31]


@pytest.mark.parametrize(
    "stray", ["about 3", "3 kg", "<0.5", "#DIV/0!", "None", "-", "3,5", "1O", "10²", "2-", "10k"]
)
def test_a_stray_cell_is_named(stray):
    cells = ["1.5", "2.5", stray, "4"]
    with pytest.raises(PylmValueError, match=f"column 'x', row 3: '{stray}'"):
        column(cells)
    assert column(cells, na_strings=[stray]) == [1.5, 2.5, None, 4]
    assert column(cells, text=["x"]) == cells


@pytest.mark.parametrize(
    ("cells", "row"),
    [
        (["1 kg", "2 kg", "3 lb"], 3),
        (["$1", "€2"], 2),
        (["900 g", "1 kg", "2 kg"], 1),
        (["2,5", "1.5", "3.5"], 1),
        (["2024-01-01", "2024-02-30", "2024-03-01"], 2),
        (["31/01/2024", "30/01/2024", "01/31/2024"], 3),
        (["1", "2", "3", "4", "5", *["not detected"] * 9], 6),
        ([*(f"{n}.5" for n in range(20)), *["ND", "BDL", "lost"] * 9], 21),
    ],
)
def test_mixed_columns_are_refused(cells, row):
    with pytest.raises(PylmValueError, match=f"column 'x', row {row}: "):
        column(cells)


@pytest.mark.parametrize("unit", [" kg", "%", " °C", " µg", " mg/L", " psi", "mV", " zł"])
def test_a_shared_unit_is_dropped_aloud(unit):
    with pytest.warns(PylmWarning, match="read as numbers in"):
        assert column([f"1.5{unit}", f"-20{unit}"]) == [1.5, -20]


@pytest.mark.parametrize(
    "cell",
    "10k|$1.2M|R$ 3,45|USD 1.20|'1.5|1.5D+02|1.2 ± 0.1|kr 1,50|1.5V|%1,5|1.5 x 10^3|1.5[a]".split("|"),  # noqa: SIM905
)
def test_measurements_that_cannot_be_converted_are_refused(cell):
    with pytest.raises(PylmValueError, match=r"row 1: .* is not a plain number"):
        column([cell, cell.replace("1", "7", 1).replace("3", "7")])
    assert column([cell], text=["x"]) == [cell]


@pytest.mark.parametrize(
    "cell",
    [
        "Monday, January 15, 2024",
        "Mon 15/01/2024",
        "15th Jan 2024",
        "2024-Jan-15",
        "2024年1月15日",
        "2024. 01. 15.",
    ],
)
def test_dates_in_words(cell):
    assert column([cell]) == [date(2024, 1, 15)]


def test_long_identifiers_get_a_warning():
    with pytest.warns(PylmWarning, match="more digits"):
        column(["12345678901234567891", "12345678901234567892"])


@pytest.mark.parametrize(
    ("cell", "sep", "point", "comma"), [("1,234", ",", 1234, 1.234), ("1.234", ";", 1.234, 1234)]
)
def test_an_ambiguous_decimal_mark(cell, sep, point, comma):
    with pytest.raises(PylmValueError, match=r'row 2.*dec=","'):
        column(["7", cell], sep)
    assert column([cell], sep, dec=".") == [point]
    assert column([cell], sep, dec=",") == [comma]


def test_another_column_settles_the_decimal_mark():
    assert read(io.BytesIO(b"x;y\n1.234;0,5\n"))["x"].tolist() == [1234]
    assert read(io.BytesIO(b"x;y\n1.234;0.5\n"))["x"].tolist() == [1.234]


def test_an_ambiguous_date():
    cells = ["01/01/2024", "01/02/2024"]
    with pytest.raises(PylmValueError, match=r'row 2.*date_format="%d/%m/%Y"'):
        column(cells)
    assert column(cells, date_format="%d/%m/%Y")[1] == date(2024, 2, 1)
    assert column(cells, date_format="%m/%d/%Y")[1] == date(2024, 1, 2)


def test_given_date_formats():
    assert column(["20240131"], date_format={"x": "%Y%m%d"}) == [date(2024, 1, 31)]
    assert column(["01.02.2024 09h30"], date_format="%d.%m.%Y %Hh%M") == [pd.Timestamp("2024-02-01 09:30")]


def test_an_unused_column_is_not_judged():
    content = b"x,messy,day\n1,2,01/02/2024\n2,oops,03/04/2024\n"
    assert read(io.BytesIO(content), columns=["x"])["x"].tolist() == [1, 2]


def test_the_frame_can_be_edited():
    frame = read(io.BytesIO(b"x,y\n1,2\n"))
    frame.loc[0, "x"] = 5
    assert frame.loc[0, "x"] == 5


@pytest.mark.parametrize(("name", "day"), [("start_date", 45306), ("StartDate", 45306.25)])
def test_spreadsheet_day_numbers_get_a_warning(name, day):
    with pytest.warns(PylmWarning, match="day numbers"):
        assert read(io.BytesIO(f"{name},x\n{day},1\n".encode()))[name].tolist() == [day]


def test_levels_that_only_look_alike_are_joined_or_pointed_out():
    assert column(["New\u00a0York", "New York", "Aa", "aa"]) == ["New York", "New York", "Aa", "aa"]
    with pytest.warns(PylmWarning, match="both 'Control' and 'control'"):
        assert column(["Control", "control", "dose"]) == ["Control", "control", "dose"]


@pytest.mark.parametrize(
    "labels", [["<30", "18-64", "65+"], ["2year", "3year", "Mature"], ["4 cyl", "6 cyl"], ["5 mg", "10 mg"]]
)
def test_a_few_repeating_labels_are_levels(labels):
    assert column(labels * 3) == labels * 3


def test_identifiers_of_which_some_have_letters_are_text():
    tickets = [*map(str, range(100, 120)), "A/5 21171", "PC 17599", "C.A. 33112", "85123A", "PP 9549"]
    assert column(tickets) == tickets


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["4", "6", "rotary"], ["4", "6", "rotary"]),
        (["1,2", "3", "2,4"], ["1,2", "3", "2,4"]),
        (["4", "6", "8"], [4, 6, 8]),
        (["1,200", "900"], [1200, 900]),
    ],
)
def test_quoted_cells_beside_bare_numbers_are_levels_unless_all_are_numbers(cells, expected):
    content = "y,x\n" + "".join(f'1.5,"{cell}"\n' for cell in cells)
    assert read(io.BytesIO(content.encode()))["x"].tolist() == expected


@pytest.mark.parametrize("sep", ",;\t")
def test_lists_of_choices_beside_decimal_points_are_not_numbers(sep):
    content = f"y{sep}x\n" + f'1.5{sep}3\n2.5{sep}"1,2"\n'.replace('"', '"' * (sep == ",")) * 3
    with pytest.raises(PylmValueError, match="row 2: '1,2' has another decimal mark"):
        read(io.BytesIO(content.encode()))


@pytest.mark.parametrize("sign", "?*")
def test_a_lone_sign_among_numbers_is_missing(sign):
    with pytest.warns(PylmWarning, match="read as missing"):
        assert column(["1", sign, "2.5"]) == [1, None, 2.5]
    assert column(["a", sign, "b"]) == ["a", sign, "b"]


@pytest.mark.parametrize("options", [{}, {"date_format": "%m/%d/%y"}])
def test_two_digit_years(options):
    assert column(["1/14/99", "1/14/29"], **options) == [date(1999, 1, 14), date(2029, 1, 14)]
    cells = ["5/18/72", "1/14/58", "1/14/05"]
    with pytest.raises(PylmValueError, match=r"row 2: '1/14/58' could be in either century. first_year="):
        column(cells, **options)
    assert [day.year for day in column(cells, first_year=1930, **options)] == [1972, 1958, 2005]
    assert [day.year for day in column(cells, first_year=2000, **options)] == [2072, 2058, 2005]


def test_a_two_digit_year_that_may_come_first():
    days = [date(2024, 1, 15), date(2024, 2, 3), date(2024, 3, 21)]
    assert column([f"{day:%d-%m-%y}" for day in days]) == days
    year_first = [f"{day:%y-%m-%d}" for day in days]
    with pytest.raises(PylmValueError, match='date_format="%y-%m-%d"'):
        column(year_first)
    assert column(year_first, date_format="%y-%m-%d") == days
