"""R's .rds and .RData files. They are parsed as data: nothing in them is ever evaluated."""

from collections.abc import Iterator
from contextlib import contextmanager

import pandas as pd

from pylm.errors import PylmError, PylmValueError, did_you_mean, listed
from pylm.rfiles.objects import RObject
from pylm.rfiles.parse import parse
from pylm.sources.files.options import ReadOptions
from pylm.sources.files.source import Source
from pylm.sources.files.table import TableFile
from pylm.sources.rframes import RFrame


@contextmanager
def reading(label: str) -> Iterator[None]:
    """Names the file or object in messages, and words the faults of a malformed object."""
    try:
        yield
    except PylmError as error:
        raise type(error)(f"Cannot read {label}: {error}") from None
    except (
        LookupError,
        ValueError,
        TypeError,
        AttributeError,
        AssertionError,
        ArithmeticError,
        RecursionError,
    ) as error:
        raise PylmValueError(
            f"Cannot read {label}: parts that R gives such an object are missing or changed ({error!r:.100})."
        ) from error


def objects_in(source: Source) -> dict[str, RObject]:
    """The objects of a workspace by name, or the one object of an .rds file under the name ""."""
    content = source.content()
    with reading(source.label):
        return parse(content, source.most_bytes)


class RDataFile(TableFile):
    """The data frame in an .rds or .RData file."""

    def __init__(self, source: Source, options: ReadOptions) -> None:
        options.allow_only(("object",), "R data")
        super().__init__(source)
        frame = _chosen_frame(objects_in(source), options.object, source)
        with reading(source.label):
            self._stored = RFrame(frame)
        self.names = self._stored.names

    def _chunks(self, positions: list[int]) -> Iterator[pd.DataFrame]:
        with reading(self.source.label):
            frame = self._stored.columns_at(positions)
        yield frame


def _chosen_frame(objects: dict[str, RObject], wanted: str | None, source: Source) -> RObject:
    frames = [name for name, item in objects.items() if "data.frame" in item.classes]
    if not frames:
        held = [f"{key} ({item.description})" if key else item.description for key, item in objects.items()]
        raise source.error(f"it holds no data frame, only {listed(held) or 'an empty workspace'}.")
    if wanted is None:
        if len(frames) > 1:
            raise source.error(
                f'it holds the data frames {listed(frames)}. Choose one, as in object="{frames[0]}".'
            )
        return objects[frames[0]]
    if frames == [""]:
        raise source.error("an .rds file holds one object without a name. Leave out object=.")
    if wanted not in frames:
        hint = did_you_mean(wanted, frames) or f" It holds {listed(frames)}."
        raise source.error(f"it has no data frame '{wanted}'.{hint}")
    return objects[wanted]
