"""What each kind of job does. A kind is a function from a `Context` to the result, listed here."""

from collections.abc import Callable
from typing import Any

from worker.kinds.align import align
from worker.kinds.context import Context
from worker.kinds.embed import embed
from worker.kinds.evaluate import evaluate
from worker.kinds.survey import anomalies, complete
from worker.kinds.teach import teach
from worker.kinds.train import train
from worker.kinds.transfer import transfer

KINDS: dict[str, Callable[[Context], dict[str, Any]]] = {
    "align": align,
    "anomalies": anomalies,
    "complete": complete,
    "embed": embed,
    "evaluate": evaluate,
    "teach": teach,
    "train": train,
    "transfer": transfer,
}
