"""Logistic regression by Newton's method."""

import numpy as np

from memproxy.language.ranking import Signs

type Case = list[tuple[Signs, bool]]
"""The candidates for one prompt or statement, each with whether it is a right one."""


def fit(cases: list[Case], listwise: bool, priors: Signs, penalty: float = 0.3) -> Signs:
    """With `listwise`, a case's candidates compete. The weights in `priors` stay as they are."""
    cases = list(filter(None, cases))
    names = list(cases[0][0][0])
    tables = [np.array([[float(signs[name]) for name in names] for signs, _ in c]) for c in cases]
    rights = [np.array([float(is_right) for _, is_right in case]) for case in cases]
    prior = np.array([priors.get(name, 0.0) for name in names])
    pull = np.array([1e6 if name in priors else penalty for name in names])
    weights = prior.copy()
    for _ in range(60):
        slope, curve = pull * (weights - prior), np.diag(pull)
        for table, right in zip(tables, rights, strict=True):
            odds = np.exp(table @ weights)
            if listwise:
                chances, right = odds / odds.sum(), right / right.sum()
                spread = np.diag(chances) - np.outer(chances, chances)
            else:
                chances = odds / (1 + odds)
                spread = np.diag(chances * (1 - chances))
            slope, curve = slope + table.T @ (chances - right), curve + table.T @ spread @ table
        weights -= np.linalg.solve(curve, slope) / 3
    return dict(zip(names, weights.round(3).tolist(), strict=True))
