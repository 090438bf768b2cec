import io

from foldwise.cli import terminal

TABLE = [["model", "settings"], ["forest", "max_features=0.5, min_samples_leaf=7, max_depth=12"]]


class Screen(io.StringIO):
    def isatty(self):
        return True


def test_a_wide_table_goes_on_under_its_last_column(monkeypatch):
    monkeypatch.setenv("COLUMNS", "46")
    terminal.show([TABLE], screen := Screen())
    assert screen.getvalue().splitlines()[1:3] == [
        "forest  max_features=0.5, min_samples_leaf=7,",
        "        max_depth=12",
    ]
    terminal.show([TABLE], pipe := io.StringIO())
    assert TABLE[1][1] in pipe.getvalue()


def test_an_error_breaks_between_words_and_never_within_a_path(monkeypatch):
    monkeypatch.setenv("COLUMNS", "24")
    monkeypatch.setattr("sys.stderr", screen := Screen())
    terminal.complain("There is no file a/rather/long/path/to/the-data.csv")
    assert screen.getvalue() == "There is no file\na/rather/long/path/to/the-data.csv\n"
