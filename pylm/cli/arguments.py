"""The command's flags, and the library's messages reworded to name them."""

import argparse
import glob
import os
import re
import shlex
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path
from typing import Any

from pylm.core.arguments import NA_ACTIONS
from pylm.errors import did_you_mean
from pylm.models.glm.families import MAKERS
from pylm.sources.bundled import DATASETS

NEW_PREFIX = "predict_"
MODEL_ARGUMENTS = ("subset", "weights", "na_action", "contrasts", "offset")
_SE_TYPES = ("HC0", "HC1", "HC2", "HC3", "CR0", "CR2", "stata", "classical")
_PLOT_SUFFIXES = (".png", ".pdf", ".svg", ".jpg", ".jpeg", ".tif", ".tiff", ".eps", ".ps")
_EXAMPLES = """\
examples:
  pylm "Y ~ X" heights
  pylm "mpg ~ wt + factor(cyl)" cars.csv --anova --confint
  pylm "log(price) ~ area" houses.xlsx --sheet 2024 --subset "area > 20"
  pylm "am ~ wt" mtcars --family binomial --link probit
  pylm "wage ~ union" panel.dta --cluster firm
  pylm "y ~ x" trial.rds --predict new.csv --interval prediction
  pylm "y ~ ." "parts/*.parquet" --json
  gunzip -c trial.csv.gz | pylm "y ~ x" - --plot diagnostics.png
"""


def _switch(help: str) -> dict[str, Any]:
    return {"action": argparse.BooleanOptionalAction, "help": help}


def _repeated(metavar: str, help: str) -> dict[str, Any]:
    return {"action": "append", "metavar": metavar, "help": f"{help} (may be repeated)"}


_READER_FLAGS: dict[str, dict[str, Any]] = {
    "sep": {"metavar": "CHAR", "help": r'the separator: \t for tabs, "" for runs of spaces'},
    "dec": {"metavar": "CHAR", "help": "the decimal mark: a point or a comma"},
    "quote": {"metavar": "CHAR", "help": 'the quote character, or "" for none'},
    "encoding": {"metavar": "NAME", "help": "such as cp1250"},
    "date_format": _repeated("[COLUMN=]FORMAT", "such as %%d/%%m/%%Y"),
    "first_year": {"type": int, "metavar": "YEAR", "help": "the earliest year that two digits can mean"},
    "na_strings": _repeated("CELL", "a cell that means missing, in place of NA and #N/A"),
    "text": _repeated("COLUMN", "a column to keep as text"),
    "skip": {"type": int, "metavar": "N", "help": "the number of lines above the header"},
    "skip_under": {"type": int, "metavar": "N", "help": "the number of rows to pass over under the header"},
    "nrows": {"type": int, "metavar": "N", "help": "the most rows to read from each file"},
    "header": _switch("whether there are column names; if not, they are V1, V2 and so on"),
    "units_row": _switch("whether a row of units stands under the header"),
    "row_names": _switch("whether the first column holds row names"),
    "fill": _switch("read the absent fields of a short line as missing"),
    "totals": {"choices": ("drop", "keep"), "help": "what to do with rows that look like totals"},
    "sheet": {"metavar": "SHEET", "help": "a workbook's sheet, by name or counted from 1"},
    "object": {"metavar": "NAME", "help": "the data frame to take from an .RData file"},
}
_ARGUMENT = "|".join(
    [*_READER_FLAGS, "subset", "weights", "offset", "level", "digits", "se_type", "clusters"]
)
_SETTING = re.compile(
    rf'(?<!\S)(?P<name>{_ARGUMENT})=(?:\[(?P<items>".*?")\]|"(?P<text>[^"]*)"|(?P<word>\w*))'
)
_SUBJECT = re.compile(rf"^(?:{_ARGUMENT})(?= must be)")


def flag(name: str) -> str:
    return "--cluster" if name == "clusters" else "--" + name.replace("_", "-")


def with_flags(message: str, prefix: str = "") -> str:
    """A message with `dec=","` as `--dec ","`, ready to paste into a shell."""

    def prefixed(name: str) -> str:
        return prefix + name if name in _READER_FLAGS else name

    def spelt(found: re.Match[str]) -> str:
        name = prefixed(found["name"])
        if found["word"] in ("", "True", "False"):
            return flag(f"no_{name}" if found["word"] == "False" else name)
        values = found["items"][1:-1].split('", "') if found["items"] else [found["word"] or found["text"]]
        return " ".join(f"{flag(name)} {_quoted(value)}" for value in values)

    message = _SUBJECT.sub(lambda found: flag(prefixed(found[0])), message)
    message = re.sub(r"\bnewdata\b", "the data for --predict", message)
    return _SETTING.sub(spelt, message).replace("with columns=", "in the formula")


def _quoted(value: str) -> str:
    """Always in quotes, which set a lone point or comma apart from the sentence."""
    return shlex.quote(value) if re.search(r'["$`\\!]', value) else f'"{value}"'


def _version() -> str:
    try:
        return metadata.version("pylm-stats")
    except metadata.PackageNotFoundError:
        return "(not installed)"


def _family(text: str) -> str:
    return "Gamma" if text.lower() == "gamma" else re.sub("[-_ ]", ".", text.lower())


def _se_type(text: str) -> str:
    return next((name for name in _SE_TYPES if name.lower() == text.lower()), text)


class _FlagParser(argparse.ArgumentParser):
    def error(self, message: str) -> Any:
        self.exit(2, f"pylm: error: {message}\nSee pylm --help.\n")


def _parser() -> _FlagParser:
    parser = _FlagParser(
        prog="pylm",
        usage="pylm FORMULA DATA [options]",
        description="Fit a linear model as R's lm() or glm() does, and print its summary.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("formula", metavar="FORMULA", help='an R formula, in quotes: "y ~ x + log(z)"')
    parser.add_argument(
        "data",
        metavar="DATA",
        help="a CSV, TSV, Parquet, Excel, R, Stata, SPSS or SAS file, a folder, a pattern in quotes, - for "
        f"standard input, or a bundled data set: {', '.join(DATASETS)}",
    )
    parser.add_argument("--version", action="version", version=f"pylm {_version()}")

    add = parser.add_argument_group("model").add_argument
    add("--subset", metavar="EXPR", help='the rows to use, in R: "age > 18" or "-c(23, 49)"')
    add("--weights", metavar="EXPR", help='weights, in R: "n" or "1/se^2"')
    add("--offset", metavar="EXPR", help="a term whose coefficient is 1, in R")
    add("--na-action", choices=NA_ACTIONS, help="what to do with incomplete rows (default: na.omit)")
    add("--contrasts", **_repeated("FACTOR=NAME", "such as group=contr.sum"))
    add("--family", type=_family, choices=sorted(MAKERS), metavar="NAME", help="fit a glm: %(choices)s")
    add("--link", metavar="NAME", help="the link of --family, such as probit or log (default: R's)")
    add("--variance", metavar="FORM", help='the variance of --family quasi, such as "mu^2"')
    add(
        "--se-type",
        type=_se_type,
        choices=_SE_TYPES,
        metavar="TYPE",
        help="robust errors, from lm_robust(): %(choices)s",
    )
    add("--cluster", metavar="COLUMN", help="cluster the errors (default --se-type: CR2)")

    add = parser.add_argument_group("results").add_argument
    add("--rss", action="store_true", help="add the residual sum of squares to the summary")
    add("--anova", action="store_true", help="add the sequential analysis of variance, or of deviance")
    add("--confint", action="store_true", help="add confidence intervals for the coefficients")
    add("--predict", metavar="NEW", help="add predictions for the rows of NEW, which is given like DATA")
    add("--predict-type", choices=("link", "response"), help="a glm's scale for --predict (default: link)")
    add("--interval", choices=("confidence", "prediction"), help="add intervals to --predict")
    add("--level", type=float, metavar="P", help="the level of --confint and --interval (default: 0.95)")
    add("--check", action="store_true", help="refit in R and compare, with exit status 3 if they differ")
    add("--plot", metavar="FILE", help="save the diagnostic plots, as .png, .pdf, .svg and so on")
    add("--digits", type=int, metavar="N", help="significant digits to print (default: R's)")
    add("--json", action="store_true", help="write the results as JSON, at full precision")

    add = parser.add_argument_group(
        "reading DATA", "Most files need none of these. For NEW, write --predict-sep and so on."
    ).add_argument
    for name, settings in _READER_FLAGS.items():
        add(flag(name), **settings)
        add(flag(NEW_PREFIX + name), **settings).help = argparse.SUPPRESS
    return parser


def _joined(argv: Sequence[str]) -> list[str]:
    """argparse would take the value in `--subset -c(1,2)` for a flag, but not in `--subset=-c(1,2)`."""
    takes_any_text = ("--subset", "--weights", "--offset", "--na-strings", "--predict-na-strings")
    words: list[str] = []
    for word in argv:
        if words and words[-1] in takes_any_text and not re.match("--[a-z]", word):
            word = f"{words.pop()}={word}"
        words.append(word)
    return words


def _pairs(parser: _FlagParser, name: str, given: list[str], shape: str) -> dict[str, str]:
    pairs = [item.rpartition("=") for item in given]
    if not all(key.strip() for key, _, _ in pairs):
        parser.error(f"Write each {flag(name)} as {shape}.")
    return {key.strip(): value.strip() for key, _, value in pairs}


def _reader_options(parser: _FlagParser, arguments: argparse.Namespace, prefix: str) -> dict[str, Any]:
    values = {name: getattr(arguments, prefix + name) for name in _READER_FLAGS}
    if formats := values["date_format"]:
        is_general = len(formats) == 1 and "=" not in formats[0]
        shape = "COLUMN=FORMAT, or give one format for all columns"
        values["date_format"] = (
            formats[0] if is_general else _pairs(parser, prefix + "date_format", formats, shape)
        )
    return {name: value for name, value in values.items() if value is not None}


def _holds(data: str, path: str) -> bool:
    """Whether an existing file is the one that `data` names, or one of them, by whatever link."""
    if data == "-":
        return os.path.samestat(os.fstat(0), os.stat(path))
    data = os.path.expanduser(data)
    pattern = os.path.join(glob.escape(data), "**") if os.path.isdir(data) else data
    names = [data, *glob.glob(pattern, recursive=True)]
    return any(os.path.exists(name) and os.path.samefile(name, path) for name in names)


def _check_plot(parser: _FlagParser, arguments: argparse.Namespace) -> None:
    path = arguments.plot = os.path.expanduser(arguments.plot)
    inputs = filter(None, (arguments.data, arguments.predict))
    if os.path.exists(path) and any(_holds(data, path) for data in inputs):
        parser.error(f"--plot would overwrite the data in '{path}'. Choose another name.")
    if Path(path).suffix.lower() not in _PLOT_SUFFIXES:
        parser.error(f"--plot needs a name that ends in one of {', '.join(_PLOT_SUFFIXES)}, not '{path}'.")


def _check_kind_of_model(parser: _FlagParser, arguments: argparse.Namespace) -> None:
    def refuse(names: Sequence[str], reason: str) -> None:
        for name in names:
            if getattr(arguments, name) not in (None, False):
                parser.error(f"{flag(name)} {reason}")

    if arguments.family != "quasi":
        refuse(["variance"], "needs --family quasi.")
    if arguments.family is None:
        refuse(["link", "predict_type"], "needs --family.")
    else:
        refuse(["rss"], "does not apply to --family, whose summary has the deviance.")
        refuse(
            ["se_type", "cluster"], "does not apply to --family. In Python, lmtest.coeftest() takes a glm."
        )
        if arguments.interval == "prediction":
            parser.error("A glm has no prediction interval. For the mean, use --interval confidence.")
    if arguments.family == "negative.binomial" or arguments.se_type or arguments.cluster:
        refuse(["offset"], "does not apply to this kind of model. Add offset(...) to the formula.")
    if arguments.se_type or arguments.cluster:
        refuse(["anova"], "assumes equal variances, so it does not go with --se-type or --cluster.")
        others = ["rss", "check", "plot", "na_action", "contrasts"]
        refuse(others, "does not go with --se-type or --cluster. Use it in a run without them.")


def parse_arguments(argv: Sequence[str]) -> argparse.Namespace:
    """The checked arguments, with the reader's options gathered in `data_options` and `new_options`."""
    parser = _parser()
    arguments, extra = parser.parse_known_args(_joined(argv))
    unknown = next((word.partition("=")[0] for word in extra if re.match("--?[a-zA-Z]", word)), None)
    given = vars(arguments)
    arguments.data_options = _reader_options(parser, arguments, "")
    arguments.new_options = _reader_options(parser, arguments, NEW_PREFIX)
    if unknown:
        flags = (flag(name) for name in given if not name.endswith("_options"))
        parser.error(f"There is no option {unknown}.{did_you_mean(unknown, flags)}")
    if "~" not in arguments.formula:
        parser.error('The formula comes first, in quotes, and has a ~, as in: pylm "y ~ x" data.csv')
    if extra:
        parser.error(f"'{extra[0]}' is one argument too many. Put quotes around a formula or a pattern.")
    for name in ("interval", "predict_type", *(NEW_PREFIX + name for name in arguments.new_options)):
        if given[name] is not None and arguments.predict is None:
            parser.error(f"{flag(name)} needs --predict.")
    if arguments.level is not None and not (arguments.confint or arguments.interval):
        parser.error("--level needs --confint or --interval.")
    if arguments.digits is not None and arguments.json:
        parser.error("--digits does not apply to --json, which is at full precision.")
    if arguments.data == arguments.predict == "-":
        parser.error("Standard input can give DATA or the data for --predict, but not both.")
    _check_kind_of_model(parser, arguments)
    if arguments.plot is not None:
        _check_plot(parser, arguments)
    if arguments.contrasts:
        arguments.contrasts = _pairs(parser, "contrasts", arguments.contrasts, "group=contr.sum")
    arguments.level = 0.95 if arguments.level is None else arguments.level
    return arguments
