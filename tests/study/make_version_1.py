"""Write the study that test_folder.py opens. Keep it as it is once its format has been released."""

from pathlib import Path
from shutil import rmtree

from tables import numbers

from foldwise import Study

study = Study.create(Path(__file__).with_name("version_1"), numbers(), "y", folds=3)
study.search("linear").test()
rmtree(study.path / "store")
(study.path / "model.pkl").unlink()
print(study.verdict().best_score, study.test().score)
