"""The weights that ship with the package. `python -m model.bundled.retrain` makes them again."""

from pathlib import Path

from model.predictor.ranker.network import Ranker

FOLDER = Path(__file__).parent
GENERAL = "general"
RANKER, READING_RANKER = FOLDER / "ranker.safetensors", FOLDER / "ranker-reading.safetensors"


def bundled_models() -> dict[str, Path]:
    """The MorsE models by id. `general` knows no relation, and is the start for any graph."""
    return {
        path.stem: path
        for path in sorted(FOLDER.glob("*.safetensors"))
        if path not in (RANKER, READING_RANKER)
    }


def bundled_ranker(*, reads: bool = False) -> Ranker:
    """The one that `reads` was trained further, on graphs with texts and values."""
    return Ranker.load(READING_RANKER if reads else RANKER)
