"""Series and DataFrames that print as R's named vectors and matrices do."""

import pandas as pd


class RVector(pd.Series):
    """A Series of results."""

    @property
    def _constructor(self) -> type["RVector"]:
        return RVector

    @property
    def _constructor_expanddim(self) -> type["RMatrix"]:
        return RMatrix


class RMatrix(pd.DataFrame):
    """A DataFrame of results."""

    @property
    def _constructor(self) -> type["RMatrix"]:
        return RMatrix

    @property
    def _constructor_sliced(self) -> type[RVector]:
        return RVector
