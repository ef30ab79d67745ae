"""What turns a function into a command: groups of options, and failures as one line."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import is_dataclass
from functools import wraps
from inspect import Parameter, Signature, signature
from typing import Any

import typer

from kgserve.machine import configure_libraries
from kgserve.memory import keep_freed_memory
from kgserve.spelling import on_command_line

# A name must not be able to drive the terminal.
_CONTROLS = {code: f"\\x{code:02x}" for code in (*range(10), *range(11, 32), *range(127, 160))}


def as_command(function: Callable[..., None]) -> Callable[..., None]:
    """A parameter that is a dataclass stands for its fields, so that commands share their options."""
    own = signature(function).parameters
    groups: dict[str, Any] = {
        name: each.annotation for name, each in own.items() if is_dataclass(each.annotation)
    }
    members = {name: signature(group).parameters for name, group in groups.items()}

    @wraps(function)
    def run(**values: Any) -> None:
        from kgserve.errors import KgserveError

        configure_libraries()
        keep_freed_memory()
        gathered = {
            name: group(**{field: values.pop(field) for field in members[name]})
            for name, group in groups.items()
        }
        try:
            # A server has no groups of options, and its messages are read by those who send it requests.
            with on_command_line() if groups else nullcontext():
                function(**values, **gathered)
        except BrokenPipeError:
            raise
        except (KgserveError, OSError) as error:
            typer.echo(f"Error: {printable(str(error))}", err=True)
            raise typer.Exit(1) from None

    flat = [each for name in own for each in members.get(name, {name: own[name]}).values()]
    vars(run)["__signature__"] = Signature([each.replace(kind=Parameter.KEYWORD_ONLY) for each in flat])
    run.__annotations__ = {each.name: each.annotation for each in flat}
    return run


def printable(text: str) -> str:
    return text.translate(_CONTROLS)
