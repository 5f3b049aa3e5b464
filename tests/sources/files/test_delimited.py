import bz2
import csv
import gzip
import io
import lzma
import subprocess
import sys
import zipfile

import pandas as pd
import pyarrow as pa
import pytest

from pylm.errors import PylmError, PylmFileNotFoundError, PylmValueError, PylmWarning
from pylm.sources.files import delimited, open_table, read, source

pytestmark = pytest.mark.filterwarnings("error", "ignore:Left out .* above the header")

CLEAN = "town,dose,gain\nÉvora,1,0.5\nSão Brás,2,1.25\nNone,3,-2\nF,4,1000.75\n"
EXPECTED = pd.DataFrame(
    {"town": ["Évora", "São Brás", "None", "F"], "dose": [1, 2, 3, 4], "gain": [0.5, 1.25, -2, 1000.75]}
)
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
ALL_QUOTED = "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines())
IMPORT_IDS = ",".join(['"{""ImportId"":""Q""}"'] * 3) + "\n"
UNDERLINED = CLEAN.replace("gain\n", "gain\n---,---,--:\n")

SPELLINGS = {
    "clean": CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": SEMICOLONS,
    "thousands points": SEMICOLONS.replace("1000", "1.000"),
    "separator hint": "sep=;\n" + SEMICOLONS,
    "byte order mark": "\ufeff" + ALL_QUOTED,
    "apostrophes": ALL_QUOTED.replace('"', "'"),
    "quoted": ALL_QUOTED,
    "padded": CLEAN.replace(",", " , "),
    "padded and quoted": ALL_QUOTED.replace(",", ", "),
    "aligned": ALL_QUOTED.replace(",", "   ").replace("\n", " \n  "),
    "empty rows": CLEAN.replace("None", "\n,,\n   \nNone") + ",,\n\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators below the header": CLEAN.replace("\n", ",\n").replace("gain,", "gain"),
    "decomposed accents": CLEAN.replace("É", "E\u0301"),
    "markdown": "".join(f"| {line} |\n" for line in UNDERLINED.replace(",", " | ").splitlines()),
    "underlined": UNDERLINED.replace(",", "|").replace("-|", "-+"),
    "code fence": f"```csv\n{CLEAN}```\n",
}
PREAMBLES = {
    "title": "Trial of 2024\n\n" + CLEAN,
    "title with a comma": "Trial, 2024\n" + SEMICOLONS,
    "padded title": "Trial,,\n,,\n" + CLEAN,
    "export details": "Exported:,2024-05-01\nRows,4\nBy,Ana\n\n" + CLEAN,
    "comments": "# made by a, b, c, and d\n# version 2\n" + CLEAN,
    "many comments": "# terms, of use\n#\n" * 150 + CLEAN,
    "group names": ",measured,\n" + CLEAN,
    "title over spaces": "Yields of the trial\n" + ALL_QUOTED.replace(",", " "),
}


@pytest.mark.parametrize("preamble", PREAMBLES)
def test_what_stands_above_the_header_is_passed_over_aloud(saved, preamble):
    with pytest.warns(PylmWarning, match=r"above the header.*skip="):
        pd.testing.assert_frame_equal(read(saved(PREAMBLES[preamble])), EXPECTED)


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spellings_of_one_table(saved, spelling):
    pd.testing.assert_frame_equal(read(saved(SPELLINGS[spelling])), EXPECTED)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-32"])
def test_unicode_in_any_form(saved, encoding):
    pd.testing.assert_frame_equal(read(saved(CLEAN, encoding=encoding)), EXPECTED)


@pytest.mark.parametrize("label", ["São Paulo", "£2 fare", "Größe", "°C", "a – b"])
def test_what_excel_saves_in_the_west(saved, label):
    path = saved(f"g,x\n{label},1\n" + "plain,2.5\n" * 500, encoding="cp1252")
    with pytest.warns(PylmWarning, match="cp1252"):
        assert read(path)["g"].iloc[0] == label


def test_another_code_page_is_named(saved):
    assert (
        read(saved("g,x\nМосква,1\nТверь,2\n", encoding="cp1251"), encoding="cp1251")["g"].iloc[0] == "Москва"
    )


def test_one_accent_far_down(saved):
    content = "town,x\n" + "Faro,1.5\n" * 150_000 + "Logroño,2\n"
    assert read(saved(content))["town"].iloc[-1] == "Logroño"
    with pytest.raises(PylmValueError, match="encoding="):
        read(saved(content, encoding="cp1252"))


def test_importing_pylm_loads_no_reader():
    code = (
        "import sys, pandas; before = set(sys.modules); import pylm.sources.files;"
        "print(*{name.partition('.')[0] for name in set(sys.modules) - before})"
    )
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "pylm" in loaded.split()
    assert not {"pyarrow", "python_calamine", "pyreadstat"} & set(loaded.split())


def zstd(content):
    return pa.compress(content, "zstd", asbytes=True)


def zipped(content, names=("table.csv", "__MACOSX/._table.csv")):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in names:
            archive.writestr(name, content)
    return buffer.getvalue()


@pytest.mark.parametrize("compress", [bytes, gzip.compress, bz2.compress, lzma.compress, zipped, zstd])
def test_a_stream_without_a_name(compress):
    pd.testing.assert_frame_equal(read(io.BytesIO(compress(CLEAN.encode()))), EXPECTED)


@pytest.mark.parametrize("compress", [gzip.compress, bz2.compress, lzma.compress, zipped])
def test_truncated_archives_and_bombs_are_refused(saved, monkeypatch, compress):
    with pytest.raises(PylmValueError, match="truncated"):
        read(saved(compress(CLEAN.encode())[:-9]))
    monkeypatch.setattr(source, "ALWAYS_ALLOWED_BYTES", 1000)
    with pytest.raises(PylmValueError, match="expands to more than"):
        read(saved(compress(b"x,y\n" + b"1,2\n" * 200_000)))


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("x\n1,5\n2,25\n-3\n", {"x": [1.5, 2.25, -3]}),
        ("x\n1,5\n7,25\n", {"x": [1.5, 7.25]}),
        ("name\nAnn Lee\nBob Ray\n", {"name": ["Ann Lee", "Bob Ray"]}),
        ("Life Exp\n70.5\n71\n", {"Life Exp": [70.5, 71]}),
        ("Title\n\nx\n1\n2\n", {"x": [1, 2]}),
        ("Title\nx,y\n1,2\n3,4\n", {"x": [1, 3], "y": [2, 4]}),
        ("Title\na,b\nx,y\nz,w\n", {"a": ["x", "z"], "b": ["y", "w"]}),
        ("land,2019,2020\nA,1,2\nB,3,4\n", {"land": ["A", "B"], "2019": [1, 3], "2020": [2, 4]}),
        ('a,x\n"b\n\nc",1\n"d ""e""",2\n5" nail,3\n', {"a": ["b\n\nc", 'd "e"', '5" nail'], "x": [1, 2, 3]}),
        ("a,x\n's-Hertogenbosch,1\n't Zand,2\n", {"a": ["'s-Hertogenbosch", "'t Zand"], "x": [1, 2]}),
        ("knee,x\npartial,1\ntotal,2\ntotal,3\n", {"knee": ["partial", "total", "total"], "x": [1, 2, 3]}),
        ("Dose, mg;Gain, kg\n1,5;2,5\n3,5;4,5\n", {"Dose, mg": [1.5, 3.5], "Gain, kg": [2.5, 4.5]}),
        ("tags,x\na;b,1\nc;d,2\n", {"tags": ["a;b", "c;d"], "x": [1, 2]}),
        ('"g"\n"r1" "a"\n"r2" "b"\n', {"g": ["a", "b"]}),
        ("# x y\n1 2\n3 4\n5 7\n", {"x": [1, 3, 5], "y": [2, 4, 7]}),
        ("#,x\n1,2\n3,4\n", {"#": [1, 3], "x": [2, 4]}),
        ("g,x\na,1\nb,2\naverage,3\nc,4\n", {"g": ["a", "b", "average", "c"], "x": [1, 2, 3, 4]}),
        ("state,x\nND,1\nSD,1\n", {"state": ["ND", "SD"], "x": [1, 1]}),
        ("x,y\n", {"x": [], "y": []}),
        ("land,2022,2021\nA,1.5,2\nB,3,4\n", {"land": ["A", "B"], "2022": [1.5, 3], "2021": [2, 4]}),
        ("<DAY>,<X>\n1,2\n", {"<DAY>": [1], "<X>": [2]}),
        ("s,400,402,404,406\na,1,2,3,5\n", {"s": ["a"], "400": [1], "402": [2], "404": [3], "406": [5]}),
        ("Survey\n\n,x\n1,20\n2,30\n3,50\n", {"x": [20, 30, 50]}),
        ("2019,2020\n1,2\n3,4\n", {"2019": [1, 3], "2020": [2, 4]}),
        ("rat,5 mg,10 mg\na,1,2\nb,3,4\n", {"rat": ["a", "b"], "5 mg": [1, 3], "10 mg": [2, 4]}),
        ('y  x\tname\n1.5  2\t"a car"\n3.  4\t"b"\n', {"y": [1.5, 3], "x": [2, 4], "name": ["a car", "b"]}),
        ('y\tx\tname\n1.5   2\t"a car"\n3.   4\t"b"\n', {"y": [1.5, 3], "x": [2, 4], "name": ["a car", "b"]}),
        ("x\ty\n1\t\t2\n3\t4\n5\t6\n7\t8\n", {"x": [1, 3, 5, 7], "y": [2, 4, 6, 8]}),
        ("Group name\ty\nGroup 1\t3\nGroup 2\t4\n", {"Group name": ["Group 1", "Group 2"], "y": [3, 4]}),
    ],
)
def test_shapes(saved, content, expected):
    assert read(saved(content)).to_dict("list") == expected


@pytest.mark.parametrize("header", ["a,b,c,d,e", "a,b,c,d,"])
@pytest.mark.parametrize("first_row", ["1,,,,", "x,2,,,", "x,,,,", ",,,,5"])
def test_a_sparse_first_row_is_data(saved, header, first_row):
    first = "1" if first_row[0] == "1" else "y"
    assert len(read(saved(f"{header}\n{first_row}\n" + f"{first},2,3,4,5\n" * 3))) == 4


def test_surveymonkey_has_its_names_in_the_sparser_row(saved):
    head = "ID,Seen?,Rank them,,,,,,Sex\n,Response,A,B,C,D,E,F,Response\n"
    with pytest.warns(PylmWarning, match="under the header"):
        frame = read(saved(head + "17,Yes,1,2,3,4,5,6,M\n18,No,6,5,4,3,2,1,F\n"))
    assert frame[["Seen?", "V4", "Sex"]].to_numpy().tolist() == [["Yes", 2, "M"], ["No", 5, "F"]]


def test_a_last_row_with_only_a_long_label_is_data_among_its_like(saved):
    rows = "Up,1\nOne two three four five six,2\nA title of as many words,\n"
    assert len(read(saved(f"film,x\n{rows}"))) == 3


@pytest.mark.parametrize("header", [",x,y", "x,y", "Unnamed: 0,x,y"])
def test_row_names(saved, header):
    path = saved(f"{header}\nann,1,2\nbob,3,4\n")
    assert read(path, columns=["y"]).to_dict() == {"y": {"ann": 2, "bob": 4}}
    assert read(path, row_names=False).shape == (2, 3)


@pytest.mark.parametrize(
    ("addition", "message"),
    [
        (lambda text: text + "Total,10,1000.5\n", "totals row"),
        (lambda text: text.replace("gain\n", "gain\nTotal,10,\n"), "totals row"),
        (lambda text: text + "\nSource: the lab\n", "note"),
        (lambda text: text + "Source: the lab,,\n", "note"),
        (lambda text: text.replace("gain\n", "gain\n,mg,(kg)\n"), "units or labels"),
        (lambda text: text + "\nTrial in Évora, Faro, Beja, Lagos\nBy Ana\n", "note"),
        (lambda text: text + ",,\nChecked by Ana,,\nMay 2024,,\n", "note"),
        (lambda text: text + "Notes:,,\na. rounded,,\n", "note"),
        (lambda text: text + "---\n" + "Query: all\n" * 9, "note"),
        (lambda text: text.replace("None", "# redone, twice, by Ana, in May\nNone"), "note"),
        (lambda text: text.replace("gain\n", "gain\n,Response,Open-Ended Response\n"), "units or labels"),
        (lambda text: text + "These figures are still provisional for now,,\n", "note"),
        (
            lambda text: text.replace("gain\n", "gain\nWhere?,How much?,Gain?\n" + IMPORT_IDS),
            "units or labels",
        ),
    ],
)
def test_rows_that_are_no_observations_are_left_out_aloud(saved, addition, message):
    with pytest.warns(PylmWarning, match=message):
        frame = read(saved(addition(CLEAN)), columns=["gain"])
    pd.testing.assert_frame_equal(frame, EXPECTED[["gain"]])


@pytest.mark.parametrize(
    ("content", "message", "options", "rows"),
    [
        (CLEAN + "Total,99,\n", 'row 5 .* totals="drop"', {"totals": "drop"}, 4),
        (CLEAN + "Mean,2.5,250\n", 'totals="keep"', {"totals": "keep"}, 5),
        (CLEAN + "Avg,2.5,250\nSD,1.3,500\nN,4,4\n", "row 5", {"totals": "drop"}, 4),
        (CLEAN + ",2.5,250.1\n", "summary of other rows", {"totals": "drop"}, 4),
        (CLEAN + "Mittelwert,2.5,250\n", "summary of other rows", {"totals": "drop"}, 4),
        ('"x,y"\n"1.5,2"\n"3.5,4"\n', "each row is one cell", {"header": True}, 2),
        (CLEAN + "Total doses,10,3\n", "row 5", {"totals": "drop"}, 4),
        (CLEAN + "Total,10,\nChecked by Ana,,\n", "row 5", {"totals": "drop"}, 5),
        ("g,y\na,1\na,2\na Total,3\nb,6\nb Total,6\nGrand Total,9\n", "row 3", {"totals": "drop"}, 3),
        (CLEAN + ",10,1000.5\n", "summary of other rows", {"totals": "drop"}, 4),
        (CLEAN.replace("None", "Subtotal,3,1.75\nNone"), "row 3", {"totals": "drop"}, 4),
        (CLEAN + "Faro,5", "line 6 has 2 fields, not 3.* truncated", {"fill": True}, 5),
        (CLEAN + "The end\n", "nrows=", {"nrows": 4}, 4),
        (CLEAN + "Faro,5,1,5\n", "line 6 has 4 fields", {"nrows": 4}, 4),
        (CLEAN + '"Faro,5,1\n', "line 6 is never closed", {"quote": ""}, 5),
        (CLEAN.split("\n", 1)[1], "header=False", {"header": False}, 4),
        ("3,NA,a,10.5\n1,2,b,4.1\n3,4,b,6.3\n", "looks like data", {"header": False}, 3),
        (",2.5,NA\n1,2.1,4\n3,4.2,6\n", "looks like data", {"header": False}, 3),
        (CLEAN + "\nFaro,5,1,5\n", "line 7 has 4 fields", {"nrows": 4}, 4),
        ("sun,hot,no\nrain,mild,yes\nrain,hot,no\n", "looks like data", {"header": False}, 3),
        ("m,a,NA\nf,a,2\nm,b,3\n", "looks like data", {"header": False}, 3),
        ("Staff list, 2024\nname,unit\nann,x\nbob,y\n", "looks like a title", {"skip": 1}, 2),
        ("Full name, unit\nann,x\nbob,y\n", "looks like a title", {"header": True}, 2),
        ("p,x,s\ne,x,y\np,b,s\n", "looks like data", {"header": False}, 3),
        (CLEAN.replace("gain\n", "gain\na,b,c\nd,e,f\n"), "skip_under=", {"skip_under": 2}, 4),
        (CLEAN.replace("gain\n", "gain\na,b,c\n"), "row 1", {"units_row": True}, 4),
        ("1,2\n3,4\n", "header=True", {"header": True}, 1),
        ("x,y\na,1,2\na,3,4\n", "first field repeats", {"row_names": True}, 2),
        (CLEAN.replace("gain\n", "gain\nplace,given,after\n"), "skip_under=1", {"skip_under": 1}, 4),
        ("a,b,c\n" + CLEAN, "skip=", {"skip": 1}, 4),
    ],
)
def test_a_refusal_names_an_option_that_works(saved, content, message, options, rows):
    path = saved(content)
    with pytest.raises(PylmValueError, match=message):
        read(path)
    assert len(read(path, **options)) == rows


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "empty"),
        ("\n \n", {}, "no rows"),
        (bytes(range(256)) * 4, {}, "not utf-8"),
        ('[{"x": 1, "y": 2}]', {}, "not a delimited table"),
        (zipped(CLEAN, ["a.csv", "b.csv"]), {}, "2 files"),
        ("Life Exp,x\n1,2\n", {"columns": ["life.exp"]}, "Did you mean 'Life Exp'"),
        ("x,x,y\n1,2,3\n", {"columns": ["x"]}, "2 columns are named 'x'"),
        (CLEAN, {"text": ["Dose"]}, "Did you mean 'dose'"),
        (CLEAN, {"sheet": 1}, "does not apply"),
        (CLEAN, {"skip_under": 250}, "from 0 to 100"),
        (CLEAN, {"dec": ";"}, "dec must be"),
        (CLEAN, {"encoding": "klingon"}, "encoding must be"),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_bad_input(saved, content, options, message):
    with pytest.raises(PylmError, match=message):
        read(saved(content), **options)


def test_bad_paths_and_option_names(saved):
    path = saved(CLEAN)
    with pytest.raises(PylmFileNotFoundError, match=r"Did you mean 'table\.csv'"):
        read(path.with_name("Table.CSV2"))
    with pytest.raises(PylmError, match="binary mode"):
        read(io.StringIO(CLEAN))
    with pytest.raises(PylmError, match="Did you mean 'na_strings'"):
        open_table(path, na_string="-")


def test_limits_on_lines(saved):
    with pytest.raises(PylmValueError, match="a line has over"):
        read(saved("x" * (2 * delimited.MOST_ROW_CHARACTERS)))
    with pytest.raises(PylmValueError, match="more than 50,000 fields"):
        read(saved("x," * 60_000 + "\n"))
    with pytest.raises(PylmValueError, match="unclosed quote"):
        read(saved('x,y\n"' + "a" * (csv.field_size_limit() + 1)))


def test_unnamed_columns_beside_the_table(saved):
    frame = read(saved("a,b,c,,,,\n1,2,3,,,,\n4,5,6,,,,\n7,8,9,k,l,m,n\n1,2,3,k,l,m,n\n"))
    assert list(frame.columns) == ["a", "b", "c", "V4", "V5", "V6", "V7"]
    assert frame["a"].tolist() == [1, 4, 7, 1]


def test_a_table_in_a_ruled_box(saved):
    rule = "+---+---+\n"
    table = read(saved(f"{rule}| x | y |\n{rule}| 1 | 2 |\n| 3 | 4 |\n| 5 | 9 |\n{rule}"))
    assert table.to_dict("list") == {"x": [1, 3, 5], "y": [2, 4, 9]}


@pytest.mark.parametrize(
    ("above", "types", "below"),
    [
        ("> head(d, 3)\n", "", "> \n"),
        ("# A tibble: 3 × 3\n", "  <chr> <dbl> <dbl>\n", ""),
        ("", "", "\n[3 rows x 3 columns]\n"),
    ],
)
def test_a_table_pasted_from_a_console(saved, above, types, below):
    with pytest.warns(PylmWarning, match="Left out"):
        frame = read(saved(f"{above}  g x y\n{types}1 a 1.5 4\n2 a 2.5 7\n3 b 3.5 5\n{below}"))
    assert frame.to_dict("list") == {"g": ["a", "a", "b"], "x": [1.5, 2.5, 3.5], "y": [4, 7, 5]}


def test_a_centre_point_without_its_response_is_no_mean(saved):
    assert len(read(saved("a,b,y\n1,1,5\n3,3,6\n2,2,8\n1,3,4\n3,1,7\n2,2,\n"))) == 6
