"""Reading files, and deciding each column's kind and role."""

from foldwise.table.dataset import Dataset, Part, prepare
from foldwise.table.design import Design
from foldwise.table.options import Options
from foldwise.table.parsing.column import Column
from foldwise.table.reading.grid import Layout, Table
from foldwise.table.reading.read import read_table
from foldwise.table.schema import NewRows, Schema
from foldwise.table.write import write_table

__all__ = [
    "Column",
    "Dataset",
    "Design",
    "Layout",
    "NewRows",
    "Options",
    "Part",
    "Schema",
    "Table",
    "prepare",
    "read_table",
    "write_table",
]
