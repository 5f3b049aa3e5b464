"""Names shortened or made syntactic, as R does for column headings."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence

# What goes first: lower-case vowels, then lower-case letters (at the ends of words first), then anything.
_DROPPED: tuple[tuple[Callable[[str], bool], bool], ...] = (
    (lambda letter: letter in "aeiou", True),
    (lambda letter: letter in "aeiou", False),
    (str.islower, True),
    (str.islower, False),
    (lambda letter: not letter.isspace(), False),
)


def _shortened(name: str, length: int) -> str:
    letters = list(name.strip())
    n_spaces = letters.count(" ")
    for droppable, only_at_end in _DROPPED:
        for at in range(len(letters) - 1, 0, -1):
            if len(letters) - n_spaces <= length:
                break
            ends_word = at == len(letters) - 1 or letters[at + 1] == " "
            if letters[at - 1] != " " and droppable(letters[at]) and (ends_word or not only_at_end):
                del letters[at]
    short = "".join(letters)
    return short.replace(" ", "") if len(short) > length else short


def abbreviated(names: Sequence[str], length: int = 4) -> list[str]:
    """R's `abbreviate`: names that come out alike are given more letters."""
    short = dict.fromkeys(names, "")
    unsettled = list(short)
    while unsettled and length <= max(4, *map(len, names)) + 1:
        short |= {name: _shortened(name, length) for name in unsettled}
        counts = Counter(short.values())
        unsettled, length = [name for name in short if counts[short[name]] > 1], length + 1
    return [short[name] for name in names]


def unique_names(names: Iterable[str]) -> list[str]:
    """R's `make.unique`: repeats gain .1, .2 and so on."""
    names = list(names)
    taken, repeats = set(names), dict[str, int]()
    for position, name in enumerate(names if len(taken) < len(names) else ()):
        if name in repeats:
            while names[position] in taken:
                repeats[name] += 1
                names[position] = f"{name}.{repeats[name]}"
            taken.add(names[position])
        repeats.setdefault(name, 0)
    return names


def syntactic_names(names: Iterable[str]) -> list[str]:
    """Names that start with a letter, with dots for other signs and numbers for repeats."""
    names = list(names)
    dotted = [re.sub(r"[^\w.]", ".", name) for name in names]
    # A name that needed no change has the first claim to its spelling.
    order = sorted(range(len(names)), key=lambda at: dotted[at] != names[at])
    return [name for _, name in sorted(zip(order, unique_names(dotted[at] for at in order), strict=True))]
