"""Redraw docs/images by running the pages' own code: `python docs/draw.py [PAGE ...]`.

A picture linked straight after a Python block is the last figure that the block opened.
"""

import contextlib
import io
import re
import sys
import tempfile
import warnings
from pathlib import Path

from matplotlib import pyplot
from PIL import Image

DOCS = Path(__file__).resolve().parent
BLOCK = re.compile(
    r"^```python\n(.*?)^```\n(?:\n```text\n.*?^```\n)?(?:\n!\[[^]]*\]\((images/[^)]+)\))?",
    re.MULTILINE | re.DOTALL,
)


def save_small(path: Path) -> None:
    pyplot.savefig(picture := io.BytesIO(), dpi=85)
    Image.open(picture).convert("RGB").quantize().save(path, optimize=True)


def redraw(page: Path) -> None:
    namespace = {"__name__": "__main__"}
    for code, image in BLOCK.findall(page.read_text(encoding="utf-8")):
        with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
            exec(code, namespace)
        if image:
            save_small(DOCS / image)
            print(image)
        pyplot.close("all")


if __name__ == "__main__":
    pyplot.switch_backend("agg")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for page in [DOCS / f"{name}.md" for name in sys.argv[1:]] or sorted(DOCS.glob("*.md")):
            if "](images/" in page.read_text(encoding="utf-8"):
                redraw(page)
