"""Every Python block of the README and the docs runs, in order within its page.

A text block straight after a Python block is what that block must print. A warning fails the test,
unless the block announces it with the start of its text, in a comment: `# warns: Some rows`.
"""

import re
import warnings
from pathlib import Path

import pytest

import pylm
from tests.support import r_strings

PROJECT = Path(__file__).parent.parent
PAGES = [PROJECT / "README.md", *sorted((PROJECT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"^```python\n(.*?)^```\n(?:\n```text\n(.*?)^```$)?", re.MULTILINE | re.DOTALL)
WARNS = re.compile(r"# warns: (.+?)(?: ?\.\.\.)?$", re.MULTILINE)


def trimmed(text):
    return [line.rstrip() for line in text.strip("\n").splitlines()]


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```python" in page.read_text()], ids=lambda p: p.name
)
def test_examples_run_and_print_what_the_page_shows(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    examples = EXAMPLE.findall(page.read_text())
    assert len(examples) == page.read_text().count("```python")
    for number, (code, shown) in enumerate(examples):
        # From a file, so that a Call line can quote the example's source.
        script = tmp_path / f".example_{number}.py"
        script.write_text(code)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", pylm.PylmWarning)
            exec(compile(code, script, "exec"), namespace)
        given, announced = [str(warning.message) for warning in caught], WARNS.findall(code)
        assert [text for text in given if not text.startswith(tuple(announced))] == [], code
        assert [start for start in announced if not any(text.startswith(start) for text in given)] == []
        output = capsys.readouterr().out
        if shown:
            assert trimmed(output) == trimmed(shown)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_table_of_methods_has_all_of_rs_and_only_names_that_exist():
    section = (PROJECT / "docs" / "coming-from-r.md").read_text().partition("## Every method")[2]
    rows = [
        line.split("|")[1:3] for line in section.partition("## Beyond")[0].splitlines() if line[:3] == "| `"
    ]
    in_r, in_pylm = (
        {name for row in rows for name in re.findall(r"`([\w.]+)`", row[side])} for side in (0, 1)
    )
    names = (name for name in r_strings("ls(asNamespace('stats'))") if ".summary." not in name)
    methods = [name.removesuffix(".lm") for name in names if name.endswith(".lm")]
    assert len(methods) > 30
    assert set(methods) <= in_r
    assert [name for name in in_pylm if "." not in name and not hasattr(pylm, name)] == []
