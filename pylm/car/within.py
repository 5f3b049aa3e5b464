"""The design within subjects: for each of its terms, the contrasts among the responses."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from pylm.core.call import ModelCall
from pylm.core.data import INTERCEPT, ModelData
from pylm.errors import PylmTypeError, PylmValueError, listed
from pylm.formulas.terms import parse_formula
from pylm.printing.labelled import RMatrix, r_matrix


def _by_response(matrix: np.ndarray, labels: Any, responses: Sequence[str], name: str) -> np.ndarray:
    """The rows in the order of the responses: by label if they are labelled with them, else as they are."""
    if len(matrix) != len(responses):
        raise PylmValueError(
            f"{name} has {len(matrix)} rows. It needs one for each of the {len(responses)} responses, "
            f"in their order: {listed(responses)}."
        )
    if labels is not None and labels.is_unique and set(labels) == set(responses):
        return matrix[labels.get_indexer(responses)]
    return matrix


def _from_design(
    idata: Any, idesign: str, icontrasts: Sequence[str], responses: Sequence[str]
) -> dict[str, RMatrix]:
    formula = parse_formula(idesign)
    if formula.response is not None:
        raise PylmValueError('idesign must have one side, as in "~ time".')
    if isinstance(icontrasts, str) or len(icontrasts) != 2:
        raise PylmValueError('icontrasts names two contrasts, as in ("contr.sum", "contr.poly").')
    table = ModelCall.of("y ~ 1", {"data": idata}, "Anova").data
    _by_response(np.empty(getattr(table, "n_rows", len(responses))), None, responses, "idata")

    def design(contrasts: dict[str, str] | None) -> ModelData:
        arguments = {"data": idata, "contrasts": contrasts, "na_action": "na.fail"}
        return ModelData.of(ModelCall.of(f"seq_len({len(responses)}) {formula}", arguments, "Anova"))

    plain = design(None)
    for position in plain.terms.predictors:
        if (name := plain.terms.frame_labels[position]) not in plain.factors:
            raise PylmValueError(
                f"In idata, '{name}' is numeric, and must be a factor. Write factor({name}) in idesign."
            )
    defaults = {name: own for name, own in plain.factors.items() if isinstance(own.contrasts, str)}
    data = design({name: icontrasts[own.kind == "ordered"] for name, own in defaults.items()})
    matrix, names = _by_response(data.matrix(), data.labels, responses, "idata"), np.array(data.column_names)
    labels = (INTERCEPT, *data.terms.term_labels)
    return {
        labels[term]: r_matrix(matrix[:, data.assign == term], responses, names[data.assign == term].tolist())
        for term in np.unique(data.assign)
    }


def _from_matrices(imatrix: Any, responses: Sequence[str]) -> dict[str, RMatrix]:
    if not (isinstance(imatrix, Mapping) and imatrix):
        raise PylmTypeError(
            "imatrix must map the name of each term to a matrix with a row for each response."
        )
    found = {}
    for name, given in imatrix.items():
        table = pd.DataFrame(given).apply(pd.to_numeric, errors="coerce")
        matrix = _by_response(table.to_numpy(float), table.index, responses, f"imatrix['{name}']")
        if not np.isfinite(matrix).all():
            raise PylmValueError(f"imatrix['{name}'] must hold finite numbers.")
        found[str(name)] = r_matrix(
            matrix, responses, None if isinstance(table.columns, pd.RangeIndex) else table.columns
        )
    return found


def within_terms(
    responses: Sequence[str], idata: Any, idesign: str | None, icontrasts: Sequence[str], imatrix: Any
) -> dict[str, RMatrix]:
    if imatrix is not None and idata is None and idesign is None:
        terms = _from_matrices(imatrix, responses)
    elif imatrix is None and idata is not None and idesign is not None:
        terms = _from_design(idata, idesign, icontrasts, responses)
    else:
        raise PylmValueError(
            'Give idata together with idesign, as in idesign="~ time", or else imatrix alone.'
        )
    matrix = np.hstack(list(terms.values()))
    owners = np.repeat(np.arange(len(terms)), [own.shape[1] for own in terms.values()])
    lengths = np.linalg.norm(matrix, axis=0)
    overlap = np.abs(matrix.T @ matrix) > 1e-7 * np.outer(lengths, lengths)
    if overlap[owners[:, None] != owners].any() or np.linalg.matrix_rank(matrix) < len(owners):
        raise PylmValueError(
            "The terms within subjects are not orthogonal. Every combination of their factors must occur "
            'equally often, crossed as in "~ a * b", with contrasts that sum to zero.'
        )
    return terms
