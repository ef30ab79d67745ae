"""Why a link is suspect, in the user's names."""

from collections.abc import Iterator, Sequence

from kgserve.links import Row, shown
from model.predictor.surveys.suspects import Fault, Suspects


def reasons(suspects: Suspects, rows: Sequence[Row]) -> Iterator[str]:
    """`rows` describe the suspects' links, with their evidence."""
    details = zip(suspects.faults, suspects.at_tail, suspects.answers, suspects.plural, strict=True)
    for row, (fault, at_tail, answers, plural) in zip(rows, details, strict=True):
        head, relation, tail = (shown(row, column) for column in ("head", "relation", "tail"))
        end, name = ("tail", tail) if at_tail else ("head", head)
        match fault:
            case Fault.REVERSED:
                yield f"It looks reversed: by their other facts, {tail} should be the head and {head} the tail."
            case Fault.WRONG_KIND:
                yield (
                    f"{name} looks like the wrong kind of entity: those with facts like its others are "
                    f"hardly ever the {end} of {relation}."
                )
            case Fault.ONE_TOO_MANY:
                yield (
                    f"{name} is the {end} of {answers} {relation} links, but {1 - plural:.0%} of those like it "
                    "have only one."
                )
            case _ if row["explanation"]:
                yield f"The paths that join {head} and {tail} seldom go with {relation}."
            case _:
                yield f"No other short path was found between {head} and {tail}."
