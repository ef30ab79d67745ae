"""What turns a function into a command: groups of options, and failures as one line."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import is_dataclass
from functools import wraps
from inspect import Parameter, Signature, signature
from typing import Annotated, Any

import typer

from kgserve.machine import configure_libraries
from kgserve.memory import keep_freed_memory
from kgserve.spelling import on_command_line

# A name must not be able to drive the terminal.
_CONTROLS = {code: f"\\x{code:02x}" for code in (*range(10), *range(11, 32), *range(127, 160))}
_TYPES = {"integer": int, "number": float, "boolean": bool, "string": str}


def as_command(function: Callable[..., None]) -> Callable[..., None]:
    """A parameter that is a dataclass stands for its fields, so that commands share their options.

    If it has a `schema` of job options, it stands for those too, and gets them as attributes.
    """
    own = signature(function).parameters
    groups: dict[str, Any] = {
        name: each.annotation for name, each in own.items() if is_dataclass(each.annotation)
    }
    members = {name: {**_job_options(group), **signature(group).parameters} for name, group in groups.items()}

    @wraps(function)
    def run(**values: Any) -> None:
        from kgserve.errors import KgserveError

        configure_libraries()
        keep_freed_memory()
        gathered = {
            name: _gather(group, {each: values.pop(each) for each in members[name]})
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


def _job_options(group: type) -> dict[str, Parameter]:
    """Each is None unless given, and is checked by the schema."""
    options = {}
    for name, field in (
        group.schema.model_json_schema()["properties"].items() if hasattr(group, "schema") else ()
    ):
        field = field.get("anyOf", [{}])[0] | field
        kind, default = _TYPES[field["type"]], field["default"]
        option = typer.Option(
            help=field["description"].replace("`", ""),
            metavar="" if kind is bool else "|".join(field.get("enum", ())) or None,
            show_default=default is not None and str(default).lower(),
            show_envvar=False,
            rich_help_panel="Model",
        )
        annotation = Annotated[kind | None, option]  # type: ignore[valid-type]
        options[name] = Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
    return options


def _gather(group: type, values: dict[str, Any]) -> object:
    gathered = group(**{name: values[name] for name in signature(group).parameters})
    vars(gathered).update(values)
    return gathered


def printable(text: str) -> str:
    return text.translate(_CONTROLS)
