import numpy as np
import pytest

from kgserve.errors import InvalidInput
from kgserve.files.attributes import read_attributes
from model.msgt.features import encode_attributes


def encoded(tmp_path, text):
    (path := tmp_path / "features.csv").write_text(text)
    table = read_attributes(path)
    return encode_attributes(
        table,
        np.array([list("abc*").index(name) if name in "abc" else -1 for name in table.entities.series]),
        3,
    )


@pytest.mark.parametrize("header", ["", "name,kind\n"])
def test_a_category_is_a_direction(tmp_path, header):
    a, b, c = encoded(tmp_path, f"{header}a,cat\nb,dog\nc,cat\n")
    assert (a == c).all()
    assert abs(a @ b) < 0.4 * a @ a


@pytest.mark.parametrize("header", ["", "gene,d0,d1\n"])
def test_numbers_keep_their_geometry(tmp_path, header):
    a, b, c = encoded(tmp_path, f"{header}a,1,10\nb,2,30\nc,3,50\n")
    assert a.any()
    assert b == pytest.approx((a + c) / 2, abs=1e-5)


def test_a_table_of_other_names_is_refused(tmp_path):
    with pytest.raises(InvalidInput, match="such as 'x'"):
        encoded(tmp_path, "x,cat\ny,dog\n")


@pytest.mark.parametrize(
    "values", [("1,5", "2", "2,5"), ("900", "1,900", "2,900.0"), ("1", "N/A", "3"), ("1", "nan", "3")]
)
def test_numbers_may_be_written_as_spreadsheets_do(tmp_path, values):
    expected = encoded(tmp_path, "name;size\na;1\nb;2\nc;3\n")
    read = encoded(tmp_path, "name;size\na;{}\nb;{}\nc;{}\n".format(*values))
    np.testing.assert_allclose(read / np.abs(read).max(), expected / np.abs(expected).max(), atol=1e-6)
