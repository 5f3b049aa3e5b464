"""The tables of docs/formulas.md, held to the code."""

import re
from pathlib import Path

from pylm.formulas.expansion import MAX_TERMS
from pylm.rlang import contrasts, evaluate, parse, values
from pylm.rlang.functions import bases, codings, factors
from pylm.rlang.registry import FUNCTIONS, Reach

PAGE = (Path(__file__).parents[2] / "docs" / "formulas.md").read_text()
REACHES = {
    "Functions of one row": Reach.ROW,
    "Functions that learn from the data": Reach.STATEFUL,
    "Summaries of a column": Reach.SUMMARY,
    "Functions that need all rows at once": Reach.POSITION,
}


def table_rows(heading):
    section = PAGE.split(f"## {heading}\n")[1].split("\n##")[0]
    return [line.strip("| ").split(" | ") for line in section.splitlines() if line.startswith("|")][2:]


def test_the_page_lists_every_function_with_its_reach():
    listed = {
        name: reach
        for heading, reach in REACHES.items()
        for _, names in table_rows(heading)
        for name in re.findall("`(.+?)`", names)
    }
    assert listed == {name: function.reach for name, function in FUNCTIONS.items()}


def test_the_page_states_the_limits():
    assert [int(limit.replace(",", "")) for _, limit in table_rows("Limits")] == [
        parse.MAX_TEXT_LENGTH,
        parse.MAX_NESTING,
        MAX_TERMS,
        factors.MAX_LEVELS,
        codings.MAX_CONTRAST_LEVELS,
        contrasts.MAX_POLYNOMIAL_LEVELS,
        bases.MAX_DEGREE,
        bases.MAX_BASIS_COLUMNS,
        values.MAX_GENERATED_LENGTH,
        evaluate.MAX_GENERATED_CELLS,
        values.MAX_CELLS,
        values.MAX_LABELS,
    ]
