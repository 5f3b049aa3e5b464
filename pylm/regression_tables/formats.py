"""Write a table as text, Markdown, HTML or LaTeX."""

import html
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import chain

from pylm.printing.layout import display_width, pad
from pylm.regression_tables.contents import Cell, Latex, Phrase, Row, Span, TableContents

_NOTE = Span("Note:", "italic")
_LATEX_SIGNS = {
    **{sign: "\\" + sign for sign in "&%$#_{}"},
    # After a line break, a bare [ or * would be read as its option.
    **{sign: f"{{{sign}}}" for sign in "[]*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\textasciigrave{}",
}


def _one_line(text: str) -> str:
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]", " ", text)


def _placed(row: Row) -> Iterator[tuple[slice, Cell]]:
    """Each cell with the columns that it spans."""
    start = 0
    for cell in row:
        yield slice(start, start := start + cell.width), cell


def _caption_row(contents: TableContents) -> Row:
    return [Cell(), Cell([Span(contents.caption, "italic")], contents.n_columns)]


def _note_rows(contents: TableContents) -> list[Row]:
    notes = enumerate(contents.notes)
    return [[Cell(() if i else [_NOTE]), Cell(phrase, contents.n_columns)] for i, phrase in notes]


def _text(phrase: Phrase) -> str:
    return _one_line("".join(span.text for span in phrase))


def _centred(text: str, width: int) -> str:
    return pad(" " * ((width - display_width(text)) // 2) + text, width, right=False)


def as_text(contents: TableContents) -> str:
    caption, notes = [_caption_row(contents)] if contents.caption else [], _note_rows(contents)
    widths = [0] * (contents.n_columns + 1)

    def room(columns: slice) -> int:
        return sum(widths[columns]) + len(widths[columns]) - 1

    rows = [*caption, *contents.headings, *contents.body, *chain(*contents.sections), *notes]
    for columns, cell in sorted(
        (pair for row in rows for pair in _placed(row)), key=lambda pair: pair[1].width
    ):
        for extra in range(display_width(_text(cell.phrase)) - room(columns)):
            widths[columns.start + extra % cell.width] += 1

    def lines(rows: Sequence[Row], align: Callable[[str, int], str] = _centred) -> Iterator[str]:
        for row in rows:
            label, *cells = ((_text(cell.phrase), room(columns)) for columns, cell in _placed(row))
            yield " ".join([pad(*label, right=False), *(align(*cell) for cell in cells)]).rstrip()

    double, single = (sign * room(slice(None)) for sign in "=-")
    return "\n".join(
        [
            *([_one_line(contents.title)] if contents.title else []),
            double,
            *lines(caption),
            *([" " * (widths[0] + 1) + "-" * room(slice(1, None))] if caption else []),
            *lines(contents.headings),
            single,
            *lines(contents.body),
            *(line for section in contents.sections for line in (single, *lines(section))),
            single if contents.is_of_data else double,
            *lines(notes, pad),
        ]
    )


def _markdown(phrase: Phrase) -> str:
    def written(span: Span) -> str:
        text = re.sub(r"[\\`*_\[\]<>|&~$^#@]", r"\\\g<0>", _one_line(span.text))
        return f"*{text}*" if span.style == "italic" else "²" if span == ("2", "raised") else text

    # What starts a line must not start a list or a rule.
    text = "".join(map(written, phrase)).strip()
    return text if phrase and phrase[0].style == "number" else re.sub(r"^(\d*)([-+.)=:])", r"\1\\\2", text)


def as_markdown(contents: TableContents) -> str:
    """A pipe table. It has one row of headings, so each column's are joined."""
    headings: list[list[str]] = [[] for _ in range(contents.n_columns + 1)]
    for row in contents.headings:
        for columns, cell in _placed(row):
            for heading in headings[columns]:
                heading.append(_markdown(cell.phrase))
    rows = [
        [" ".join(filter(None, heading)) for heading in headings],
        *(
            [_markdown(cell.phrase) for cell in row]
            for entry in (*contents.entries, *contents.sections)
            for row in entry
        ),
    ]
    widths = [max(3, *map(display_width, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, [":" + "-" * (widths[0] - 1), *(f":{'-' * (width - 2)}:" for width in widths[1:])])
    table = "\n".join(
        f"| {' | '.join([pad(row[0], widths[0], right=False), *map(_centred, row[1:], widths[1:])])} |"
        for row in rows
    )
    title = _markdown([Span(contents.title)])
    notes = [
        _markdown(phrase if i else [_NOTE, Span(" "), *phrase]) for i, phrase in enumerate(contents.notes)
    ]
    return "\n\n".join([*([f"**{title}**"] if title else []), table, *notes])


def _html(phrase: Phrase) -> str:
    forms = {"raised": "<sup>{}</sup>", "italic": "<em>{}</em>"}
    return "".join(forms.get(span.style, "{}").format(html.escape(_one_line(span.text))) for span in phrase)


def as_html(contents: TableContents) -> str:
    def cell(content: Cell, tag: str = "td", align: str = "center", more: str = "") -> str:
        span = f' colspan="{content.width}"' if content.width > 1 else ""
        style = f"text-align:{align};font-weight:normal;padding:0.1em 0.7em{more}"
        return f'<{tag}{span} style="{style}">{_html(content.phrase)}</{tag}>'

    def line(row: Row, tag: str = "td", align: str = "center", more: str = "") -> str:
        return (
            f"<tr>{cell(row[0], 'th', 'left')}{''.join(cell(own, tag, align, more) for own in row[1:])}</tr>"
        )

    def section(tag: str, lines: list[str], rule: str = "1px solid") -> list[str]:
        return [f'<{tag} style="border-top:{rule}">', *lines, f"</{tag}>"] if lines else []

    gap = ";padding-bottom:0.6em" * contents.spaced
    head = [line(_caption_row(contents), "th", more=";border-bottom:1px solid")] if contents.caption else []
    head += [line(row, "th") for row in contents.headings]
    body = [line(row, more=gap * (row is entry[-1])) for entry in contents.entries for row in entry]
    name = f' id="{html.escape(contents.label)}"' if contents.label else ""
    # The classes stop notebooks from typesetting the text between two dollar signs.
    return "\n".join(
        [
            f'<table{name} class="pylm tex2jax_ignore mathjax_ignore" style="border-collapse:collapse">',
            *(
                [f"<caption><strong>{_html([Span(contents.title)])}</strong></caption>"]
                if contents.title
                else []
            ),
            *section("thead", head, "2px solid"),
            *section("tbody", body),
            *(text for rows in contents.sections for text in section("tbody", list(map(line, rows)))),
            *section("tfoot", [line(row, align="right") for row in _note_rows(contents)], "2px solid"),
            "</table>",
        ]
    )


def _latex(phrase: Phrase) -> str:
    def written(span: Span) -> str:
        if isinstance(span.text, Latex):
            return span.text.source
        if span.style == "number":
            return span.text.replace("-", "$-$")
        if span.style == "raised":
            return f"$^{{{span.text}}}$" if span.text else ""
        text = "".join(_LATEX_SIGNS.get(sign, sign) for sign in _one_line(span.text))
        text = re.sub(r"([-'])(?=\1)", r"\1{}", text)  # no ligatures
        return rf"\textit{{{text}}}" if span.style == "italic" else text

    return "".join(map(written, phrase))


def _on_point(phrase: Phrase) -> str | None:
    """A lone number, perhaps in parentheses or with stars, as the mathematics that dcolumn aligns."""
    text = "".join(f"^{{{span.text}}}" if span.style == "raised" else span.text for span in phrase)
    is_number = any(span.style == "number" for span in phrase)
    if is_number and re.fullmatch(r"\(?-?[\d,]+(\.\d+)?\)?(\^\{\*+\})?", text):
        return text.replace(",", "{,}")
    return None


def as_latex(contents: TableContents) -> str:
    """A floating table. It needs no package, but dcolumn for `align`."""

    def line(row: Row, align: str = "c", on_points: bool = False) -> str:
        cells = [_latex(cell.phrase) for cell in row]
        for i, cell in enumerate(row[1:], 1):
            if on_points and (aligned := _on_point(cell.phrase)):
                cells[i] = aligned
            elif cell.width > 1 or align != "c" or (contents.align and cells[i]):
                cells[i] = rf"\multicolumn{{{cell.width}}}{{{align}}}{{{cells[i]}}}"
        # After a line break, a bare [ or * would be read as its option.
        return "{}" * cells[0].startswith(("[", "*")) + " & ".join(cells) + r" \\"

    n_columns, rule = contents.n_columns, r"\hline \\[-1.8ex]"
    column = "D{.}{.}{-3}" if contents.align else "c"
    header = ["% Table created by pylm", *["% Requires LaTeX packages: dcolumn"] * contents.align]
    caption = [line(_caption_row(contents)), rf"\cline{{2-{n_columns + 1}}}"]
    return "\n".join(
        [
            *(header if contents.header else []),
            r"\begin{table}[!htbp] \centering",
            *([rf"\caption{{{_latex([Span(contents.title)])}}}"] if contents.title or contents.label else []),
            *([rf"\label{{{contents.label}}}"] if contents.label else []),
            *([f"\\{contents.font_size}"] if contents.font_size else []),
            rf"\begin{{tabular}}{{@{{\extracolsep{{5pt}}}}l{column * n_columns}}}",
            r"\\[-1.8ex]\hline",
            rule,
            *(caption if contents.caption else []),
            *map(line, contents.headings),
            rule,
            *(line(row, on_points=contents.align) for row in contents.body),
            *(text for section in contents.sections for text in (rule, *map(line, section))),
            *([] if contents.is_of_data else [r"\hline"]),
            rule,
            *(line(row, "r") for row in _note_rows(contents)),
            r"\end{tabular}",
            r"\end{table}",
        ]
    )


WRITERS: dict[str, Callable[[TableContents], str]] = {
    "latex": as_latex,
    "text": as_text,
    "html": as_html,
    "markdown": as_markdown,
}
