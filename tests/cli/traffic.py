"""Logs of a service, in which something can be made to go wrong."""

import numpy as np
import pandas as pd

HOUR = 3600
MONDAY = 1_704_067_200  # 1 January 2024


def traffic(hours=72, rows=200, seed=0, start=MONDAY):
    """So many rows an hour. Half are positive; recall is 0.9, and so is precision."""
    random, count = np.random.default_rng(seed), hours * rows
    frame = pd.DataFrame({"id": range(count), "t": start + np.arange(count) * HOUR // rows})
    frame["hour"] = np.arange(count) // rows
    frame["app"] = random.choice(["4.1", "4.2", "4.3"], count)
    frame["os"] = random.choice(["android", "ios"], count)
    frame["y_true"] = random.integers(0, 2, count)
    frame["y_pred"] = frame.y_true ^ (random.random(count) < 0.1)
    return frame


def missing(frame, where, share=0.5, seed=1):
    """With that share of the hits among some rows turned into misses."""
    is_lost = np.random.default_rng(seed).random(len(frame)) < share
    return frame.assign(
        y_pred=np.where(frame.eval(where) & is_lost & (frame.y_true == 1), 0, frame.y_pred)
    )


def saved(frame, path):
    frame.to_csv(path, index=False)
    return path
