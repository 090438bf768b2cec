"""Time reading and checking a million rows by 30 columns; fail past 20 seconds.

    python -m benchmarks.check

Each file is checked in a new process, so the time includes starting Python and the imports.
"""

import json
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

ROWS = 1_000_000
LIMIT_SECONDS = 20
CHECK = """
import json, resource, sys
from foldwise.table import Options, prepare
summary = prepare(sys.argv[1], Options(target="outcome")).design.summary()
print(json.dumps(summary | {"peak_kb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss}))
"""


def make_table(grouped):
    """Numbers with gaps, categories, dates, an identifier, a leak and a repeated customer."""
    rng = np.random.default_rng(0)
    customer = rng.integers(50_000, size=ROWS)
    numbers = rng.normal(size=(19, ROWS)).round(4)
    habit = rng.normal(size=50_000)[customer] * 3 * grouped
    outcome = numbers[0] + habit + rng.normal(size=ROWS) > 1
    columns = {f"x{i}": pa.array(x, mask=rng.random(ROWS) < 0.01) for i, x in enumerate(numbers)}
    for i in range(6):
        levels = pa.array([f"level {letter}" for letter in "abcdefgh"[: i + 3]])
        columns[f"c{i}"] = levels.take(rng.integers(len(levels), size=ROWS))
    columns["order"] = pa.array([f"A{number:08}" for number in rng.permutation(ROWS)])
    columns["customer_id" if grouped else "amount"] = customer
    columns["signed_up"] = np.datetime64("2020-01-01") + rng.integers(1500, size=ROWS)
    columns["refunded"] = np.where(outcome, "yes", "no")
    return pa.table(columns | {"outcome": outcome.astype(int)})


def write_plain(path):
    options = pyarrow.csv.WriteOptions(quoting_style="none")
    pyarrow.csv.write_csv(make_table(grouped=False), path, options)


def write_european(path):
    table = make_table(grouped=True)
    text = [pc.replace_substring(column.cast(pa.string()), ".", ",") for column in table.columns]
    options = pyarrow.csv.WriteOptions(delimiter=";")
    pyarrow.csv.write_csv(pa.table(text, names=table.column_names), path, options)


CASES = [
    ("commas", write_plain, {"order", "refunded"}),
    (
        "semicolons, quotes, decimal commas, groups",
        write_european,
        {"order", "refunded", "customer_id"},
    ),
]


def main():
    slowest = 0.0
    for name, write, excluded in CASES:
        with TemporaryDirectory() as folder:
            path = Path(folder, "table.csv")
            write(path)
            start = time.perf_counter()
            result = json.loads(subprocess.check_output([sys.executable, "-c", CHECK, path]))
            seconds, size = time.perf_counter() - start, path.stat().st_size
        assert result["data"]["rows"] == ROWS
        assert set(result["data"]["excluded"]) == excluded, result["data"]["excluded"]
        print(
            f"{name}: {size / 1e6:.0f} MB in {seconds:.1f} s, {seconds / LIMIT_SECONDS:.2f} of the "
            f"limit; peak memory {result['peak_kb'] * 1024 / size:.1f} times the file"
        )
        slowest = max(slowest, seconds)
    return slowest > LIMIT_SECONDS


if __name__ == "__main__":
    sys.exit(main())
