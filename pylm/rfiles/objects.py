"""An R object as a file holds it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any

NA_INTEGER = -(2**31)
NA_DOUBLE_BITS = 0x7FF00000000007A2
# Bits of the word that opens an object.
IS_OBJECT, HAS_ATTRIBUTES, HAS_TAG = 1 << 8, 1 << 9, 1 << 10
LATIN1, UTF8, ASCII = 4 << 12, 8 << 12, 64 << 12


class Kind(IntEnum):
    """R's types ("R Internals", section 1.1.1), then the marks that only files have."""

    SYMBOL = 1
    PAIRLIST = 2
    FUNCTION = 3
    ENVIRONMENT = 4
    PROMISE = 5
    CALL = 6
    SPECIAL = 7
    BUILTIN = 8
    STRING = 9
    LOGICAL = 10
    INTEGER = 13
    DOUBLE = 14
    COMPLEX = 15
    CHARACTER = 16
    DOTS = 17
    LIST = 19
    EXPRESSION = 20
    BYTE_CODE = 21
    POINTER = 22
    WEAK_REFERENCE = 23
    RAW = 24
    S4 = 25
    COMPACT = 238
    PAIRLIST_WITH_ATTRIBUTES = 239
    CALL_WITH_ATTRIBUTES = 240
    BASE_ENVIRONMENT = 241
    EMPTY_ENVIRONMENT = 242
    REPEAT = 243
    TO_BE_REPEATED = 244
    EXTERNAL = 247
    PACKAGE = 248
    NAMESPACE = 249
    BASE_NAMESPACE = 250
    EMPTY_ARGUMENT = 251
    UNBOUND = 252
    GLOBAL_ENVIRONMENT = 253
    NULL = 254
    REFERENCE = 255


@dataclass(eq=False, repr=False, slots=True)
class RObject:
    """One object, whose `value` depends on its kind.

    Numbers are an array, text is a list with None for NA, and a symbol is its name. Lists, pairlists
    and calls hold a list of objects, and the last two have `tags`. An environment holds its enclosure
    and a dict. A compact vector that could not be written out holds the reason.
    """

    kind: Kind
    value: Any = ()
    attributes: dict[str, "RObject"] = field(default_factory=dict)
    tags: Sequence[str | None] = ()

    def __bool__(self) -> bool:
        return self.kind != Kind.NULL

    def attribute(self, name: str) -> "RObject":
        return self.attributes.get(name, NULL)

    def member(self, name: str) -> "RObject":
        return self.members.get(name, NULL)

    @property
    def strings(self) -> list[Any]:
        """The strings of a character vector. Anything else has none."""
        return self.value if self.kind == Kind.CHARACTER else []

    @property
    def classes(self) -> list[str]:
        return self.attribute("class").strings

    @property
    def names(self) -> Sequence[Any]:
        return self.tags or self.attribute("names").strings

    @property
    def members(self) -> dict[str, "RObject"]:
        """The named members of a list or pairlist. Anything else has none."""
        if self.kind not in (Kind.LIST, Kind.PAIRLIST):
            return {}
        return {name: member for name, member in zip(self.names, self.value, strict=False) if name}

    @property
    def description(self) -> str:
        """What to call the object in a message."""
        kind = self.kind.name.lower().replace("_", " ")
        if self.classes:
            return f"an object of class {self.classes[0]}"
        return "a function" if self.kind == Kind.FUNCTION else f"an object of type {kind}"


NULL = RObject(Kind.NULL)
