"""Grow a small subset by forward selection, judged by two smooth votes and not by a score."""

from collections.abc import Generator

import numpy as np
from scipy.stats import rankdata

from swarmfs.fitness.subsets import Floats, Indices
from swarmfs.optimizers.ranking import ScaledRows, dense

LONGEST = 32  # features in the largest subset that is grown
POOL = 100  # the leading features that it is grown from
JUDGED = 250  # rows whose votes are counted
N_BINS = 5  # classes that a numeric target is cut into
TEMPERATURE = 1.5  # of the neighbours' vote, in variances of a feature
SHRINKAGE = 0.5  # added to each feature's variance within classes
DOUBT = 2  # a feature must gain this much more for each e-fold of its rank

# Yields the share of each row's vote that would be right if each feature were added (rows by
# features), and is sent the feature that was added.
Vote = Generator[Floats, int, None]


def grown_order(rows: ScaledRows, order: Indices, head_start: Floats) -> Indices:
    """`order`, led by the features that forward selection takes from among its first few.

    A ranking lets near copies of a feature rise together. Here a copy gains less once the
    feature is in, which matters when there is room for only a few.
    """
    pool, targets = order[:POOL], rows.targets
    x = dense(next(rows.blocks(pool))).T
    bins = rankdata(targets[:, 0]) * N_BINS // (len(x) + 1)
    labels = bins if targets.shape[1] == 1 else targets.argmax(axis=1)
    classes = np.unique(labels, return_inverse=True)[1]
    votes = neighbour_vote(x, classes, rows.related()), discriminant_vote(x, classes)
    handicap = DOUBT * np.log(np.arange(len(pool)) + 5) - head_start[pool]
    handicap[np.ptp(x, axis=0) == 0] = np.inf
    shares, taken = [next(vote) for vote in votes], list[int]()
    while len(taken) < LONGEST and handicap.min() < np.inf:
        gain = len(x) * np.log(np.add(shares, 0.05)).mean(axis=1).sum(axis=0)
        taken.append(best := int(np.argmax(gain - handicap)))
        handicap[best] = np.inf
        shares = [vote.send(best) for vote in votes]
    return np.concatenate([pool[taken], np.delete(order, taken)])


def neighbour_vote(x: Floats, classes: Indices, related: np.ndarray) -> Vote:
    """Each row's vote is spread over the others, in shares that fall with their distance."""
    scaled = (x / np.sqrt(TEMPERATURE * x.var(axis=0).mean() + 1e-12)).T.astype(np.float32)
    # A feature multiplies each pair's closeness by its own factor: judged rows × features × rows.
    factors = np.square(scaled - scaled.T[:JUDGED, :, None])
    np.exp(-factors.clip(max=30, out=factors), out=factors)
    closeness = (~related[:JUDGED]).astype(np.float32)
    alike = classes[:JUDGED, None] == classes
    while True:
        sums = factors @ np.stack([closeness * alike, closeness], axis=2)
        added = yield sums[..., 0] / (sums[..., 1] + 1e-30)
        closeness *= factors[:, added]
        closeness /= closeness.max(axis=1, keepdims=True) + 1e-30
        closeness[closeness < 1e-15] = 0  # smaller products would be slow subnormal numbers


def discriminant_vote(x: Floats, classes: Indices) -> Vote:
    """The class probabilities of linear discriminant analysis."""
    x = (x - x.mean(axis=0)) / (x.std(axis=0) + 1e-12)
    counts = np.bincount(classes)
    means = (classes == np.arange(len(counts))[:, None]) @ x / counts[:, None]
    within = x - means[classes]
    covariance = within.T @ within / len(x) + SHRINKAGE * np.eye(x.shape[1])
    offsets = x[:JUDGED] - means[:, None]  # classes × judged rows × features
    so_far = np.log(counts)[:, None, None]
    own = classes[:JUDGED], np.arange(offsets.shape[1])
    while True:
        log_odds = so_far - offsets**2 / (2 * covariance.diagonal() + 1e-9)
        odds = np.exp((log_odds - log_odds.max(axis=0)).clip(min=-40))
        added = yield odds[own] / odds.sum(axis=0)
        # Leave of each feature only what the added one does not explain.
        slopes = covariance[added] / covariance[added, added]
        so_far = log_odds[..., [added]]
        offsets -= offsets[..., [added]] * slopes
        covariance -= np.outer(covariance[added], slopes)
