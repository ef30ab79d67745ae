"""The options of `ask` and `teach`."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

_Option = partial(Option, show_envvar=False)
_File = partial(_Option, exists=True, dir_okay=False)

LabelsFile = Annotated[Path | None, _File(help="A table of labels, aliases and types.")]
ExamplesFile = Annotated[
    Path, Argument(exists=True, dir_okay=False, help='JSON lines of {"question": …, "answers": …}.')
]


@dataclass(frozen=True, kw_only=True)
class AskArguments:
    question: Annotated[str, Argument(help="In words, such as 'Who makes the road chain?'")]
    entities: Annotated[
        list[str] | None,
        _Option(
            "--entity",
            metavar="NAME",
            envvar="KGSERVE_ENTITY",
            help="A topic, in place of linking. Repeatable.",
        ),
    ] = None
    k: Annotated[int, _Option("--k", "-k", help="How many answers to give at most.")] = 10
    max_facts: Annotated[int, _Option(help="How many facts the context holds at most.")] = 50
    context: Annotated[bool, _Option("--context", metavar="", help="Print only the facts, for a prompt.")] = (
        False
    )
    lessons: Annotated[Path | None, _File(help="A file that `teach` wrote.")] = None
    labels: LabelsFile = None
