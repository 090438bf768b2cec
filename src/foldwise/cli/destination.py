"""Keep predictions from being written over data, or over the study."""

from pathlib import Path

from foldwise._output import is_same_file
from foldwise.errors import InputError
from foldwise.study.storage.creation import was_made_from
from foldwise.study.storage.folder import Folder
from foldwise.study.study import Study
from foldwise.table import Design, read_table
from foldwise.table.names import match_names


def require_free(out: str, data: str, study: Study) -> None:
    """Refuse a destination that is part of the study, the input, or any other file of its data."""
    path, folder = Path(out).expanduser(), Folder(study.path)
    if folder.owns(path) or (
        path.is_file()
        and (
            is_same_file(path, 0 if data == "-" else Path(data).expanduser())
            or was_made_from(folder, path)
            or _holds_features(path, study.design)
        )
    ):
        raise InputError(f"--out {out} would overwrite the data or the study. Choose another name.")


def _holds_features(path: Path, design: Design) -> bool:
    """Recognise data that came through a pipe, or that has changed since the study was made."""
    features = [column.name for column in design.schema.columns]
    try:
        table = read_table(path, expected=features)
    except InputError:
        return False
    if not design.schema.layout.header and not table.layout.header:
        return len(table.names) >= len(features)
    return "prediction" not in table.names and len(match_names(features, table.names)) == len(
        features
    )
