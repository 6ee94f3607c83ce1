"""Batches of tensors in a training loop."""

import torch
from torchmetrics.classification import MulticlassF1Score

from benchmarks.harness import compare
from streamprc import Confusion

CLASSES, BATCHES = 10, 500


def batches(size, padded):
    rng = torch.Generator().manual_seed(0)
    truth, predicted = torch.randint(CLASSES, (2, BATCHES, size), generator=rng)
    if padded:
        truth[:, -size // 4 :] = -100
    return list(zip(truth, predicted, strict=True))


def timed(size, ignore, at_least):
    rows = batches(size, padded=ignore is not None)

    def ours():
        m = Confusion(ignore=ignore)
        return lambda: [m.update_many(truth, predicted) for truth, predicted in rows]

    def theirs():
        m = MulticlassF1Score(CLASSES, ignore_index=ignore, validate_args=False)
        return lambda: [m.update(predicted, truth) for truth, predicted in rows]

    work = f"`update_many` of {size:,} labels in tensors" + ", a quarter padding" * bool(ignore)
    peer = "torchmetrics `MulticlassF1Score`, unvalidated"
    return compare(work, ours, peer, theirs, at_least=at_least, per=BATCHES)


def figures():
    for size, at_least in (32, 4), (4096, 4):
        yield timed(size, None, at_least)
        yield timed(size, -100, at_least)
