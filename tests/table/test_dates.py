import pandas as pd
import pytest

from foldwise.table import Layout, Schema, read_table
from foldwise.table.parsing.spelling import Spelling
from foldwise.table.schema import learn_columns

MOMENTS = pd.Series(pd.date_range("2021-01-13 06:00", periods=40, freq="426h"))
SERIALS = (MOMENTS - pd.Timestamp("1899-12-30")) / pd.Timedelta(days=1)
UNIX = (MOMENTS - pd.Timestamp("1970")) // pd.Timedelta(seconds=1)


def learn(cells, name="x"):
    columns, X = learn_columns(read_table({name: list(cells)}), Spelling())
    return columns, X[name].tolist()


def read_like(columns, cells):
    schema = Schema(columns, Layout("data frame"), ["x", "y"], "y")
    return schema.read({"x": list(cells)}).X["x"].tolist()


@pytest.mark.parametrize(
    ("form", "period"),
    [
        ("%a %b %d %H:%M:%S %Y", "h"),
        ("%a %b %d %H:%M:%S +0000 %Y", "h"),
        ("%Y-%m-%d %H:%M EST", "h"),
        ("%d.%m.%Y %H.%M.%S", "h"),
        ("%Y-%b-%d", "D"),
        ("%Y年%m月%d日", "D"),
        ("%m/%Y", "M"),
        ("%Y/%m", "M"),
        ("%b-%y", "M"),
        ("%YQ%q", "Q"),
        ("Q%q %Y", "Q"),
    ],
)
def test_rarer_shapes(form, period):
    periods = MOMENTS.dt.to_period(period)
    assert learn(periods.dt.strftime(form))[1] == periods.dt.start_time.tolist()


@pytest.mark.parametrize("counts", [SERIALS, SERIALS.astype(str), UNIX, UNIX * 1000])
def test_counted_dates(counts):
    for name in ("Order date", "saledate", "created_at"):
        assert learn(counts, name)[1] == MOMENTS.tolist()
    for name in ("income", "sales to date"):
        assert learn(counts, name)[0][0].kind == "number"
    assert read_like(learn(MOMENTS)[0], counts) == MOMENTS.tolist()


def test_eight_digits_and_cells_that_lost_their_format():
    assert learn(MOMENTS.dt.strftime("%Y%m%d"), "date")[1] == MOMENTS.dt.normalize().tolist()
    assert learn([*MOMENTS[:9].astype(str), *SERIALS[9:].astype(str)])[1] == MOMENTS.tolist()
    assert learn(range(1, 32), "date")[0][0].kind == "number"
    assert learn(["09:30", "10:00"], "opens_at")[1] == [34200, 36000]


@pytest.mark.parametrize("form", ["%d/%m/%y", "%d-%b-%y"])
@pytest.mark.parametrize(
    ("first", "last"), [(1925, 2005), (1949, 1960), (1995, 2024), (2020, 2055)]
)
def test_two_digit_years_fall_in_the_columns_own_century(form, first, last):
    days = pd.Series([pd.Timestamp(year, 3, 14) for year in range(first, last + 1)])
    assert learn(days.dt.strftime(form))[1] == days.tolist()
    columns = learn(days)[0]
    assert read_like(columns, days[:1].dt.strftime(form)) == days[:1].tolist()
