import csv
import io

import pytest

from safe_control.report.tables import Table, number, percent


def test_spreadsheets_get_no_formula_and_numbers_stay_numbers():
    cells = ["=1+1", "@cmd", "-2+3", "+x", -1.5, "-0.5 [-1, 0]", None]
    (header, row) = csv.reader(io.StringIO(Table("t", "", ["=a", *"bcdefg"], [cells]).csv()))
    assert header[0] == "'=a"
    assert row == ["'=1+1", "'@cmd", "'-2+3", "'+x", "-1.5", "'-0.5 [-1, 0]", ""]


@pytest.mark.parametrize(
    ("value", "text"), [(0, "0%"), (1e-5, "0.001%"), (0.1234, "12.3%"), (0.9996, "99.96%"), (1, "100%")]
)
def test_a_rate_is_never_rounded_to_none_or_all(value, text):
    assert percent(value) == text


def test_numbers_keep_three_digits():
    assert list(map(number, [1234.5, 5.678, -0.0, 2e-7])) == ["1,234", "5.68", "0", "2e-07"]
