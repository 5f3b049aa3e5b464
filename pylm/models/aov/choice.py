"""The terms that `TukeyHSD` and `model_tables` are asked for."""

from pylm.core.data import ModelData
from pylm.core.working import LeastSquares
from pylm.errors import PylmValueError, listed, warn
from pylm.methods.coefficients import chosen_positions


def chosen_terms(fit: LeastSquares, chosen: object, parameter: str) -> list[int]:
    """The positions of the terms named, or of all that are not wholly aliased."""
    labels = fit.data.terms.term_labels
    estimated = list(fit.term_effects(intercept=False))
    for name in [chosen] if isinstance(chosen, str) else chosen if isinstance(chosen, list | tuple) else []:
        if name in labels and name not in estimated:
            raise PylmValueError(
                f"The term '{name}' is aliased with earlier ones. Leave it out of {parameter}."
            )
    return [labels.index(estimated[at]) for at in chosen_positions(chosen, estimated, parameter)]


def factor_terms(data: ModelData, terms: list[int]) -> list[int]:
    """Those of the terms that have only factors, with a warning for each of the others."""
    found = []
    for term in terms:
        names = [data.terms.frame_labels[position] for position in data.terms.terms[term]]
        if not data.factors.keys() >= set(names):
            warn(f"non-factors ignored: {', '.join(names)}")
        else:
            found.append(term)
    return found


def warn_unlike_r(labels: list[str]) -> None:
    if labels:
        warn(f"R would print other numbers for {listed(labels)}. These allow for earlier terms and weights.")
