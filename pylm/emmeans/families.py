"""The named families of contrasts. Each gives weights and labels for the levels of one group."""

import inspect
import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from pylm.basics.codings import contr_poly
from pylm.emmeans.options import labelled, level_text
from pylm.errors import PylmTypeError, PylmValueError, did_you_mean, listed, match_arg, whole_number

FamilyName = Literal[
    "pairwise", "revpairwise", "tukey", "trt.vs.ctrl", "trt.vs.ctrl1", "trt.vs.ctrlk", "dunnett", "consec",
    "mean_chg", "eff", "del.eff", "poly", "opoly", "helmert", "identity", "nrmlz",
]  # fmt: skip
Method = FamilyName | Mapping[str, ArrayLike | Mapping[str, float]]
FAMILY_OPTIONS = ("ref", "reverse", "exclude", "include", "max_degree", "scores", "wts", "family")
MOST_CONTRASTS = 1_000_000
_MOST_WEIGHTS = 25_000_000
_DEGREES = ("linear", "quadratic", "cubic", "quartic")


@dataclass(frozen=True)
class NamedContrasts:
    """A row of `weights` for each label. A label is what stands before the sign, and any part after it."""

    weights: Any
    labels: list[tuple[str, ...]]
    adjust: str = "none"
    are_all_pairs: bool = False


def check_count(count: int) -> None:
    if count > MOST_CONTRASTS:
        raise PylmValueError(
            f"There are {count:,} pairs, and the limit is {MOST_CONTRASTS:,}. Compare within groups with "
            "by=, or pick fewer levels with at=."
        )


def _square(k: int) -> np.ndarray:
    if k * k > _MOST_WEIGHTS:
        raise PylmValueError(
            f"This family takes up to {math.isqrt(_MOST_WEIGHTS):,} levels, not {k:,}. Pick fewer with at=."
        )
    return np.eye(k)


def _differences(
    levels: list[str], first: np.ndarray, second: np.ndarray, reverse: bool = False
) -> NamedContrasts:
    first, second = (second, first) if reverse else (first, second)
    each = sparse.eye_array(len(levels), format="csr")
    labels = zip(*(np.array(levels, object)[places] for places in (first, second)), strict=True)
    return NamedContrasts(each[first] - each[second], list(labels))


def _pairwise(levels: list[str], reverse: bool = False) -> NamedContrasts:
    check_count(math.comb(len(levels), 2))
    places = np.tril_indices(len(levels), -1) if reverse else np.triu_indices(len(levels), 1)
    return replace(_differences(levels, *places), adjust="tukey", are_all_pairs=True)


def _with_control(levels: list[str], ref: list[int], reverse: bool = False) -> NamedContrasts:
    others = np.delete(np.arange(len(levels)), ref)
    if not len(others):
        raise PylmValueError("ref has every level, so there is nothing to compare with it.")
    each = sparse.eye_array(len(levels), format="csr")
    weights = each[others] - sparse.csr_array(np.full((len(others), len(ref)), 1 / len(ref))) @ each[ref]
    control = f"avg({','.join(levels[at] for at in ref)})" if ref[1:] else levels[ref[0]]
    sign = -1 if reverse else 1
    return NamedContrasts(sign * weights, [(levels[at], control)[::sign] for at in others], "dunnettx")


def _consecutive(levels: list[str], reverse: bool = False) -> NamedContrasts:
    later = np.arange(1, len(levels))
    return replace(_differences(levels, later, later - 1, reverse), adjust="mvt")


def _mean_change(levels: list[str], reverse: bool = False) -> NamedContrasts:
    before = _square(len(levels)).cumsum(axis=0)[:-1]
    weights = (1 - before) / (1 - before).sum(axis=1)[:, None] - before / before.sum(axis=1)[:, None]
    labels = [(f"{levels[at]}|{levels[at + 1]}",) for at in range(len(weights))]
    return NamedContrasts(-weights if reverse else weights, list(labels), "mvt")


def _numbers(given: Any, levels: list[str], name: str, fill: float = 0) -> np.ndarray:
    """One for each level. Labelled ones are matched by label, and those that they leave out get `fill`."""
    values = np.asarray(given)
    if (own := labelled(given)) is not None:
        keys = [" ".join(map(level_text, key if isinstance(key, tuple) else [key])) for key in own.index]
        places = _places(keys, levels, name)
        if own.dtype.kind in "fiu" and len(places) == len(own):
            values = np.full(len(levels), float(fill))
            values[places] = own
    if values.dtype.kind not in "fiu" or values.shape != (len(levels),) or not np.isfinite(values).all():
        raise PylmValueError(f"{name} must hold {len(levels)} numbers, one for each row of a group.")
    return values.astype(float)


def _effects(without_own: bool, levels: list[str], wts: ArrayLike | None = None) -> NamedContrasts:
    each = _square(len(levels))
    shares = np.ones(len(levels)) if wts is None else _numbers(wts, levels, "wts")
    if shares.min() < 0 or np.count_nonzero(shares) <= without_own:
        raise PylmValueError("wts must not be negative, and must leave something to average.")
    averaged = shares * (1 - without_own * each)
    weights = each - averaged / averaged.sum(axis=1, keepdims=True)
    return NamedContrasts(weights, [(f"{level} effect",) for level in levels], "fdr")


def _degrees(k: int, max_degree: Any) -> list[tuple[str, ...]]:
    count = min(whole_number(max_degree, "max_degree", 1), k - 1)
    return [(_DEGREES[n] if n < len(_DEGREES) else f"degree {n + 1}",) for n in range(count)]


def _whole_polynomials(levels: list[str], max_degree: int = 6) -> NamedContrasts:
    """The smallest whole numbers, as in published tables, by the recurrence of Gram's polynomials."""
    k, labels = len(levels), _degrees(len(levels), max_degree)
    centred = np.array([Fraction(2 * at - k + 1) for at in range(k)])
    earlier, latest, rows = centred * 0, centred**0, []
    for n in range(len(labels)):
        earlier, latest = latest, centred * latest - Fraction(n**2 * (k**2 - n**2), 4 * n**2 - 1) * earlier
        whole = latest * math.lcm(*(value.denominator for value in latest))
        rows.append((whole / math.gcd(*map(int, whole))).astype(float))
    return NamedContrasts(np.array(rows), labels)


def _unit_polynomials(
    levels: list[str], max_degree: int = 6, scores: ArrayLike | None = None
) -> NamedContrasts:
    labels = _degrees(len(levels), max_degree)
    places = None if scores is None else _numbers(scores, levels, "scores", np.nan)
    return NamedContrasts(contr_poly(len(levels), places).to_numpy().T[: len(labels)], labels)


def _helmert(levels: list[str]) -> NamedContrasts:
    each = _square(len(levels))
    weights = each[1:] * np.arange(len(levels)) - each.cumsum(axis=0)[:-1]
    return NamedContrasts(weights, [(f"{level} vs earlier",) for level in levels[1:]])


def _identity(levels: list[str]) -> NamedContrasts:
    return NamedContrasts(sparse.eye_array(len(levels)), [(level,) for level in levels])


def _given(weights: Mapping[str, ArrayLike], levels: list[str]) -> NamedContrasts:
    if not weights:
        raise PylmValueError('method has no weights. Give some, as in {"b - a": [-1, 1, 0]}.')
    rows = [_numbers(own, levels, f"'{name}'") for name, own in weights.items()]
    return NamedContrasts(np.array(rows), [tuple(str(name).split(" - ")) for name in weights])


_FAMILIES: dict[str, Callable[..., NamedContrasts]] = {
    "pairwise": _pairwise,
    "revpairwise": lambda levels: _pairwise(levels, True),
    "tukey": _pairwise,
    **dict.fromkeys(("trt.vs.ctrl", "trt.vs.ctrl1", "trt.vs.ctrlk", "dunnett"), _with_control),
    "consec": _consecutive,
    "mean_chg": _mean_change,
    "eff": partial(_effects, False),
    "del.eff": partial(_effects, True),
    "poly": _whole_polynomials,
    "opoly": _unit_polynomials,
    "helmert": _helmert,
    "identity": _identity,
}
FAMILY_NAMES = (*_FAMILIES, "nrmlz")


def _places(given: Any, levels: list[str], name: str) -> list[int]:
    """Levels named as the contrasts label them or as the means do, or counted from 1 as in R."""
    places = []
    for own in [given] if isinstance(given, str) or not np.iterable(given) else given:
        if isinstance(own, str):
            loose = re.compile(
                rf"\({re.escape(own)}\)" + (rf"|.*[^\d.-]{re.escape(own)}" * own[-1:].isdigit())
            )
            found = [at for at, level in enumerate(levels) if level == own]
            found = found or [at for at, level in enumerate(levels) if loose.fullmatch(level)]
        else:
            is_whole = isinstance(own, int | np.integer) and not isinstance(own, bool)
            found = [int(own) - 1] if is_whole and 1 <= own <= len(levels) else []
        if len(found) != 1:
            raise PylmValueError(
                f"{name} has {own!r}. Name one of {listed(levels)}, or give its position counted from 1."
                f"{did_you_mean(str(own), levels)}"
            )
        places += found
    return list(dict.fromkeys(places))


def contrasts_for(method: Any, levels: list[str], options: Mapping[str, Any]) -> NamedContrasts:
    """The family or the dict `method`, for these levels, with sparse weights."""
    options = dict(options)
    name = "a dict of weights" if isinstance(method, Mapping) else match_arg("method", method, FAMILY_NAMES)
    if name == "nrmlz":
        found = contrasts_for(
            match_arg("family", options.pop("family", None), list(_FAMILIES)), levels, options
        )
        lengths = np.sqrt(found.weights.multiply(found.weights).sum(axis=1))
        return replace(found, weights=sparse.diags_array(1 / np.maximum(lengths, 1e-300)) @ found.weights)
    family = _FAMILIES.get(name) or partial(_given, method)
    known = list(inspect.signature(family).parameters)[1:]
    known += ["exclude", "include"] * (name in _FAMILIES and name != "poly")
    for option in options.keys() - set(known):
        raise PylmTypeError(
            f"{option} does not apply to {name}, which takes {listed(known) or 'no options'}."
        )
    if options.keys() >= {"exclude", "include"}:
        raise PylmValueError("Give either exclude or include, not both.")
    kept = _places(options.pop("include"), levels, "include") if "include" in options else range(len(levels))
    kept = np.setdiff1d(kept, _places(options.pop("exclude", []), levels, "exclude")).astype(int).tolist()
    if len(kept) < (1 if name == "identity" else 2) and name in _FAMILIES:
        return NamedContrasts(sparse.csr_array((1, len(levels))), [("(nothing)",)])
    if "ref" in known:
        ref = _places(options.get("ref", len(levels) if name == "trt.vs.ctrlk" else 1), levels, "ref")
        if not ref or set(ref) - set(kept):
            raise PylmValueError("ref must have one or more of the levels that are compared.")
        options["ref"] = list(map(kept.index, ref))
    if "wts" in options and (labelled(options["wts"]) is not None or np.size(options["wts"]) == len(levels)):
        options["wts"] = _numbers(options["wts"], levels, "wts", np.nan)[kept]
    found = family([levels[at] for at in kept], **options)
    return replace(
        found, weights=sparse.csr_array(found.weights) @ sparse.eye_array(len(levels), format="csr")[kept]
    )
