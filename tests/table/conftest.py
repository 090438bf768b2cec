import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def save(tmp_path):
    """Write text or bytes to a file and return its path."""

    def write(content, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def healthy():
    """Make independent rows with a noisy target `y`."""

    def make(rows=400, seed=0, classes=0):
        rng = np.random.default_rng(seed)
        frame = pd.DataFrame(
            {
                "length": rng.normal(50, 10, rows).round(2),
                "income": rng.lognormal(8, 1, rows).round(2),
                "age": rng.integers(18, 80, rows),
                "city": rng.choice(["Köln", "Århus", "Nîmes", "São Paulo"], rows),
                "joined": pd.Timestamp("2020-01-01")
                + pd.to_timedelta(rng.integers(900, size=rows), "D"),
            }
        )
        y = frame["length"] / 10 + frame["age"] / 30 + rng.normal(size=rows)
        labels = ["no", "yes", "very"][:classes]
        frame["y"] = pd.qcut(y, classes, labels=labels).astype(str) if classes else y.round(4)
        return frame

    return make
