"""Compare thousands of random searches with scikit-learn's, and fail at any difference.

python -m benchmarks.differential [--searches 5000] [--first-seed 0]

Only searches that give scores count. Run it on the oldest and on the newest scikit-learn.
"""

import argparse
import itertools
import sys

import sklearn
from threadpoolctl import threadpool_limits

from tests.random_searches import compare, random_search


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--searches", type=int, default=5000)
    parser.add_argument("--first-seed", type=int, default=0)
    options = parser.parse_args()
    scored = shared = different = 0
    with threadpool_limits(1):
        for seed in itertools.count(options.first_seed):
            difference, search = compare(random_search(seed))
            if difference:
                different += 1
                print(f"Seed {seed}: {difference:.300}", flush=True)
            if search:
                scored += 1
                shared += any(work.shortcut for work in search.sharing_._served)
            if scored == options.searches:
                break
    print(
        f"scikit-learn {sklearn.__version__}: {seed + 1 - options.first_seed:,} searches, "
        f"{scored:,} with scores, {shared:,} through a shortcut, {different:,} different."
    )
    sys.exit(different > 0)


if __name__ == "__main__":
    main()
