"""How long loops say how far they are."""

from collections.abc import Callable

Progress = Callable[[str, float], None]
"""Called with the current stage and the fraction of the whole work that is done."""


def silent(stage: str, fraction: float) -> None:
    """Report nothing."""


def portion(progress: Progress, start: float, end: float) -> Progress:
    """Report a part of the work, which runs from `start` to `end` of the whole."""
    return lambda stage, fraction: progress(stage, start + fraction * (end - start))
