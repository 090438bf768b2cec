"""Made-up tables for the tests of studies and of the command line."""

import numpy as np
import pandas as pd


def numbers(n=100, seed=0):
    """Three numbers, of which two decide a label."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(n, 3)).round(3), columns=["a", "b", "c"])
    return frame.assign(y=np.where(frame.a + frame.b + random.normal(size=n) > 0, "yes", "no"))


def mixed(n=120, seed=0):
    """Every kind of column, with gaps. `amount` and `y` are the possible targets."""
    random = np.random.default_rng(seed)
    words = ["slow", "late", "broken", "fine", "good", "quick", "cheap", "kind", "rude", "lost"]
    frame = pd.DataFrame(
        {
            "size": random.normal(10, 2, n).round(2),
            "colour": random.choice(["red", "green", "blue"], n),
            "member": random.random(n) < 0.5,
            "joined": pd.Timestamp("2020-01-01")
            + pd.to_timedelta(random.integers(900, size=n), "D"),
            "remark": [" ".join(random.choice(words, 5)) for _ in range(n)],
            "seldom": np.where(np.arange(n) < 3, np.arange(n), np.nan),
        }
    )
    signal = frame["size"] - 10 + 2 * (frame.colour == "red") + random.normal(size=n)
    for name in ("size", "colour", "joined", "remark"):
        frame[name] = frame[name].mask(random.random(n) < 0.05)
    return frame.assign(y=np.where(signal > 0.7, "=churn", "stay"), amount=(1000 * signal).round())
