"""Folders without checksums."""

import random
import shutil
from pathlib import Path

import pytest

from kgserve.errors import Damaged
from kgserve.packing import save_packed, unpack
from kgserve.store import Store
from tests.support.damage import empty, truncate


@pytest.fixture
def stored(tmp_path):
    """A function that fetches a snapshot, and the snapshot's folder."""
    shutil.copytree(Path(__file__).parents[2] / "stores/format-1/store", tmp_path, dirs_exist_ok=True)
    tenant = Store(str(tmp_path)).tenant("default")
    folder = tenant.graphs.get("Kin").snapshots[-1].folder

    def fetch():
        with tenant.blobs.fetch(folder):
            pass

    fetch()
    return fetch, tmp_path / folder.key


@pytest.mark.parametrize("harm", [truncate, empty])
def test_each_file_that_is_cut_short_is_named(stored, harm):
    fetch, folder = stored
    for file in list(folder.iterdir()):
        whole = file.read_bytes()
        harm(file)
        with pytest.raises(Damaged, match=file.name):
            fetch()
        file.write_bytes(whole)


def test_no_flipped_bit_in_the_adjacency_and_no_wild_index_passes(stored):
    fetch, folder = stored
    file, draw = folder / "predictor.safetensors", random.Random(0)
    fields, arrays = unpack(file.read_bytes())
    for name, array in arrays.items():
        if array.dtype.kind == "i":
            for bit in range(32) if "adjacency" in name else [30]:
                changed = array.copy()
                changed.view(f"u{array.itemsize}")[draw.randrange(len(array))] ^= 1 << bit
                save_packed(file, fields, arrays | {name: changed})
                with pytest.raises(Damaged, match=file.name):
                    fetch()
