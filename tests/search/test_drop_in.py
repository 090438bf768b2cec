"""scikit-learn's own search, validation and halving tests, run on foldwise."""

import json
import os
import subprocess
import sys
import xml.etree.ElementTree as ElementTree
from pathlib import Path

# Each is a deliberate difference, listed in docs/moving.md.
EXPECTED_FAILURES = {
    "test_unsupported_sample_weight_scorer": "no finite score is an error",
    "test_search_cv_results_none_param": "no finite score is an error",
    "test_custom_run_search": "a fitted search also has sharing_",
    "test_base_estimator_inputs[HalvingGridSearchCV]": "parameters are checked before fitting",
    "test_base_estimator_inputs[HalvingRandomSearchCV]": "parameters are checked before fitting",
}
MODULES = ["test_search", "test_validation", "test_successive_halving"]


def test_scikit_learns_own_tests_pass(tmp_path):
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "-p",
        "swap_plugin",
        "--junitxml=report.xml",
        "--pyargs",
    ]
    command += [f"sklearn.model_selection.tests.{name}" for name in MODULES]
    environment = os.environ | {
        "PYTHONPATH": str(Path(__file__).parents[1]),
        "SWAP_REACH": "reach.json",
        "FOLDWISE_STRICT": "",  # many of these tests make fits fail
    }
    run = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    cases = ElementTree.parse(tmp_path / "report.xml").findall(".//testcase")
    failed = {
        case.get("name") for case in cases if {"failure", "error"} & {child.tag for child in case}
    }
    assert failed == set(EXPECTED_FAILURES), run.stdout[-5000:]
    assert sum(json.loads((tmp_path / "reach.json").read_text()).values()) >= 320
