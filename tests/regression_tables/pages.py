"""Reading a table back from its HTML or Markdown."""

from html.parser import HTMLParser

from markdown_it import MarkdownIt

from pylm import stargazer


class Page(HTMLParser):
    """The rows of a table as text, with a spanning cell once for each of its columns."""

    def __init__(self, source):
        super().__init__()
        self.rows, self.tags, self.text, self._span = [], [], "", 0
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        if tag == "tr":
            self.rows.append([])
        elif tag in ("th", "td"):
            self._span, self._start = int(dict(attributes).get("colspan", 1)), len(self.text)

    def handle_endtag(self, tag):
        if tag in ("th", "td"):
            self.rows[-1] += [self.text[self._start :]] * self._span

    def handle_data(self, text):
        self.text += text


def page(*fits, type="html", **options):
    source = str(stargazer(*fits, type=type, **options))
    return Page(source if type == "html" else MarkdownIt().enable(["table", "strikethrough"]).render(source))


def cells(*fits, **options):
    """Each labelled row's cells, with each standard error beside its estimate."""
    return {row[0]: row[1:] for row in page(*fits, single_row=True, **options).rows if row[0]}
