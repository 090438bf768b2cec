"""What a report needs to know of a study."""

from foldwise.reporting.diagnostics import Diagnostics
from foldwise.reporting.record import Opening, Record, StudyRecord
from foldwise.study.folder import SEALED, Fields, Folder
from foldwise.study.history import History
from foldwise.study.rows import Rows, read_positions
from foldwise.study.summary import nested_of


def study_record(folder: Folder, origin: Fields, train: Rows, history: History) -> Record:
    """Return a study as plain data. Of the sealed rows it has only the positions."""
    winning, nested = history.searches[history.winning_key], nested_of(history)
    openings = [
        Opening(
            each["score"],
            tuple(each["interval"]),
            history.position_of(each["winner"]),
            Diagnostics.from_dict(each["diagnostics"]),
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
        nested=nested and (nested["estimate"], tuple(nested["interval"])),
        openings=openings,
    )
    commands = (
        f"{origin['command']} {entry['flags']}"
        if origin["command"] and entry["flags"]
        else f"# from Python: Study.search of {entry['description']}"
        for entry in history.searches.values()
    )
    recipe = {"Command": "\n".join(dict.fromkeys(commands)), "Data": origin["data"]}
    return Record(
        evidence=history.evidence,
        verdict=history.verdict(),
        model=winning["model"],
        recipe=recipe | winning["versions"],
        study=study,
    )
