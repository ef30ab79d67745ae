import numba

from model.jit.first_run import compiling_beside
from tests.support.processes import eventually


def test_a_helper_starts_only_once_something_is_compiled(tmp_path, monkeypatch):
    mark, told = tmp_path / "helped", []
    (tmp_path / "later.py").write_text(f"def warm_up():\n    open({str(mark)!r}, 'w').close()\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 2)
    double = numba.njit(lambda value: 2 * value)

    with compiling_beside(["later:warm_up"], told.append):
        assert not told
        assert (double(1), double(1.5)) == (2, 3)
        eventually(mark.exists)
    with compiling_beside(["later:warm_up"], told.append):
        double(2)

    assert len(told) == 1
