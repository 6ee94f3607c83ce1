"""The scores that are so many mistakes among so many rows, which can be watched and explained."""

from collections.abc import Collection

from streamprc._errors import InputError, quote
from streamprc._kernel.entries import Ints
from streamprc._scores.deviance import Flags

EXPLAINED = "precision", "recall", "f1", "accuracy"
WATCHED = *EXPLAINED, "flag_rate"
LEAST_BY_WEIGHT = 0.2  # of a rise in the share of mistakes, how much must show in their weight


def require_score(score: object, offered: Collection[str]) -> str:
    if not isinstance(score, str) or score not in offered:
        raise InputError(f"score is {quote(score)}. Pass one of: {', '.join(offered)}.")
    return score


def outcomes(score: str, truth: Ints, predicted: Ints, positive: int) -> tuple[Flags, Flags]:
    """Which pairs of ids are mistakes, and which count at all. The flag rate counts flags."""
    is_true, is_flagged = truth == positive, predicted == positive
    if score == "recall":
        return is_true & ~is_flagged, is_true
    if score == "precision":
        return is_flagged & ~is_true, is_flagged
    if score == "f1":
        return is_true != is_flagged, is_true | is_flagged
    return is_flagged if score == "flag_rate" else truth != predicted, truth >= 0


def score_of(score: str, share: float) -> float:
    """The score at which this share of the rows are mistakes."""
    share = min(max(float(share), 0.0), 1.0)
    if score == "f1":
        return 2 * (1 - share) / (2 - share)
    return share if score == "flag_rate" else 1 - share
