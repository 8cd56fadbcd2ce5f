"""Ridge and logistic regression on one fold, for any subset of the columns."""

from numbers import Real

import numpy as np
from scipy.linalg import lapack, solve_triangular
from sklearn.base import is_classifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.utils.class_weight import compute_sample_weight

from swarmfs.fitness.lbfgs import minimise_log_loss
from swarmfs.fitness.refit import (
    Chosen,
    Fold,
    RefitScorer,
    Unsure,
    cholesky,
    combine,
    gather,
    gram,
    solve,
    submatrix,
)
from swarmfs.fitness.scalers import scales
from swarmfs.fitness.subsets import Floats, Indices

CACHED_COLUMNS = 512  # a block of this many stays in the processor's cache
SMALL_HESSIAN = 64  # inverting one of this size costs less than the steps that it saves


class BatchedLogistic(LogisticRegression):
    """scikit-learn's ``LogisticRegression`` under another name. Both are scored as quickly."""


class BatchedRidge(Ridge):
    """scikit-learn's ``Ridge`` under another name. Both are scored as quickly."""


class LinearFold(Fold):
    """A linear model with an L2 penalty.

    A scaler is the same as a different penalty on each column, so the table is never rescaled.
    """

    def prepare(self, scorer: RefitScorer) -> None:
        self.weights, self.targets = np.ones(len(self.y)), self.y[None].astype(float)
        if balance := getattr(self.model, "class_weight", None):
            self.weights = compute_sample_weight(balance, scorer.y[self.train])
        if is_classifier(self.model):  # two classes share one set of coefficients
            self.targets = np.eye(self.y.max() + 1).take(self.y, axis=1)[int(self.y.max() == 1) :]
        C = getattr(self.model, "C", None)  # scikit-learn 1.10 prefers alpha here too
        self.strength = float(1 / C if isinstance(C, Real) else self.model.alpha)  # type: ignore[arg-type]
        self.scales = scales(self.scaler, len(self.table) - 1)
        self.penalties = np.append(self.strength / self.scales**2, 0)
        self.held_out = self.table.take(self.test, axis=1)
        self.narrow = max(len(self.y), len(scorer.X) / 2)  # past this, rows' products are fewer

    def design(self, columns: Indices) -> Floats:
        return gather(self.table, columns, self.train, np.sqrt(self.weights))

    def row_products(self, subset: Chosen) -> Floats:
        """The products of all pairs of scaled rows. They say all there is about a wide subset."""
        if self.scaler or subset.row_products is None:
            subset.row_products = np.zeros((self.table.shape[1],) * 2)
            for start in range(0, len(subset.columns), CACHED_COLUMNS):
                columns = subset.columns[start : start + CACHED_COLUMNS]
                values = self.table.take(columns, axis=0)
                values *= self.scales[columns, None]
                subset.row_products += gram(values.T)
        return subset.row_products


class RidgeFold(LinearFold):
    """``Ridge``, or ``RidgeClassifier``, which fits it to 1 for a row's class and -1 for others."""

    def prepare(self, scorer: RefitScorer) -> None:
        super().prepare(scorer)
        self.offset = 0.0 if is_classifier(self.model) else self.y.mean()
        targets = 2 * self.targets - 1 if is_classifier(self.model) else self.targets - self.offset
        self.sums = (targets * self.weights) @ self.table.take(self.train, axis=1).T
        self.sides = np.vstack([targets, np.ones(len(self.y))])

    def outputs(self, subset: Chosen) -> Floats:
        columns, rows = subset.with_ones, self.train
        if len(columns) <= self.narrow or not self.weights.all():
            normal = self.products(columns, self.penalties[columns])
            coefficients = solve(normal, self.sums.take(columns, axis=1))
            return combine(coefficients, self.held_out, columns) + self.offset
        # The dual form has a coefficient for each row, and the intercept makes their sum 0.
        products = self.row_products(subset)
        solved = solve(submatrix(products, rows, self.strength / self.weights), self.sides)
        intercepts = solved[:-1].sum(axis=1, keepdims=True) / solved[-1].sum()
        coefficients = solved[:-1] - intercepts * solved[-1]
        held_out = products.take(self.test, axis=1)
        return combine(coefficients, held_out, rows) + intercepts + self.offset


class LogisticFold(LinearFold):
    """``LogisticRegression``, fitted to its optimum."""

    def outputs(self, subset: Chosen) -> Floats:
        columns, held_out, n_rows = subset.with_ones, self.held_out, len(self.y)
        if len(columns) <= 1.5 * self.narrow:
            design = gather(self.table, columns, self.train, np.ones(n_rows))
            penalties = self.penalties[columns]
        else:
            design, held_out = self._narrowed(self.row_products(subset))
            columns = np.arange(len(design))
            penalties = self.strength * (columns < columns[-1])
        # A guess at the Hessian sets how soon the fit ends, not where.
        bend = 0.2 / (len(self.targets) + 1)
        if held_out is self.held_out and len(design) <= max(SMALL_HESSIAN, n_rows / 8):
            inverse = gram(lapack.dtrtri(cholesky(self.products(columns, penalties / bend)))[0])
        else:
            inverse = 1 / (np.vecdot(design, design) * self.weights.mean() + penalties / bend)[None]
        data = design, self.targets, self.weights, penalties
        coefficients, settled = minimise_log_loss(data, inverse / bend, max(self.model.tol, 1e-9))
        if not settled:
            raise Unsure
        return combine(coefficients, held_out, columns)

    def _narrowed(self, products: Floats) -> tuple[Floats, Floats]:
        """Training and test rows with the same `products`, and so the same fit, in few columns."""
        lower = submatrix(products, self.train, np.zeros(len(self.y)))
        factor, order, rank, _ = lapack.dpstrf(lower.T, overwrite_a=True)
        design, held_out = np.ones((rank + 1, len(order))), np.ones((rank + 1, len(self.test)))
        design[:-1, order - 1] = factor[:rank]
        against = products[self.train[order[:rank] - 1]].take(self.test, axis=1)
        held_out[:-1] = solve_triangular(factor[:rank, :rank], against, "T", check_finite=False)
        return design, held_out
