"""What a report needs to know of a study."""

from foldwise._typing import Json
from foldwise.reporting.diagnostics import Diagnostics
from foldwise.reporting.record import Record, StudyRecord, TestRecord
from foldwise.study.storage.folder import SEALED, Folder
from foldwise.study.storage.history import History
from foldwise.study.storage.rows import StudyRows, read_positions


def study_record(folder: Folder, origin: Json, train: StudyRows, history: History) -> Record:
    """Return a study as plain data. Of the sealed rows it has only the positions."""
    winning, nested = history.searches[history.winning_key], history.nested.get(history.winning_key)
    openings = [
        TestRecord(
            each["score"],
            tuple(each["interval"]),
            history.position_of(each["winner"]),
            Diagnostics.from_dict(each["diagnostics"]),
            each.get("remark", ""),
        )
        for each in history.openings
    ]
    study = StudyRecord(
        name=folder.path.name,
        design=train.design,
        train_rows=train.positions,
        sealed_rows=read_positions(folder, SEALED),
        searches=[entry["description"] for entry in history.searches.values()],
        preparation=winning.get("preparation", []),
        nested=(nested["estimate"], tuple(nested["interval"])) if nested else None,
        openings=openings,
    )
    commands = (
        f"{origin['command']} {entry['flags']}" + " --nested" * (key in history.nested)
        if origin["command"] and entry["flags"]
        else f"# from Python: Study.search of {entry['description']}"
        for key, entry in history.searches.items()
    )
    recipe = {"Command": "\n".join(dict.fromkeys(commands)), "Data": origin["data"]}
    return Record(
        results=history.results,
        verdict=history.verdict(train.design.findings),
        model=winning["model"],
        recipe=recipe | winning["versions"],
        study=study,
    )
