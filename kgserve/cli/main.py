"""The commands. Each imports only what it needs, so that `--help` is quick and a gateway has no torch."""

from collections.abc import Callable
from functools import wraps
from typing import ParamSpec

import typer

from kgserve.cli import options as o
from kgserve.cli.display import Display
from kgserve.cli.transfer import transfer
from kgserve.errors import KgserveError

P = ParamSpec("P")

app = typer.Typer(
    help="Knowledge-graph embedding and link prediction.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


def command(function: Callable[P, None]) -> Callable[P, None]:
    """Each option is also `KGSERVE_<OPTION>`, and a foreseen failure is one line, not a traceback."""

    @wraps(function)
    def run(*args: P.args, **kwargs: P.kwargs) -> None:
        try:
            function(*args, **kwargs)
        except BrokenPipeError:
            raise
        except (KgserveError, OSError) as error:
            typer.echo(f"Error: {error}", err=True)
            raise typer.Exit(1) from None

    return app.command(context_settings={"auto_envvar_prefix": "KGSERVE"})(run)


@command
def serve(
    host: o.Host = None,
    port: o.Port = None,
    data: o.Data = None,
    redis: o.Redis = None,
    device: o.Device = "auto",
    log_level: o.LogLevel = None,
) -> None:
    """Run the gateway. Without --redis it also runs the queue and a worker."""
    from kgserve.cli import daemon, server
    from kgserve.settings import load_settings

    settings = load_settings(host=host, port=port, data=data, redis=redis, device=device, log_level=log_level)
    daemon.run_daemon(server.serve, settings)


@command
def worker(
    redis: o.Redis = None,
    data: o.Data = None,
    device: o.Device = "auto",
    metrics_port: o.MetricsPort = None,
    log_level: o.LogLevel = None,
) -> None:
    """Run a worker for gateways that were started with --redis."""
    from kgserve.cli import daemon
    from kgserve.settings import load_settings

    settings = load_settings(
        redis=redis, data=data, device=device, metrics_port=metrics_port, log_level=log_level
    )
    daemon.run_daemon(daemon.work, settings)


@command
def embed(
    context: typer.Context,
    file: o.GraphFile,
    output: o.VectorsOutput,
    model: o.Model = None,
    epochs: o.Epochs = None,
    dim: o.Dim = None,
    seed: o.Seed = None,
    device: o.Device = "auto",
    symmetric: o.Symmetric = None,
    columns: o.Columns = None,
    header: o.Header = None,
    separator: o.Separator = None,
    encoding: o.Encoding = None,
    sheet: o.Sheet = None,
    json: o.Json = False,
) -> None:
    """Embed a graph and write its vectors."""
    from kgserve.cli.local import Local

    with Display(json) as display:
        display.embedded(Local(context.params, display.progress).embed(file, output))


@command
def predict(
    context: typer.Context,
    file: o.GraphFile,
    head: o.Part = None,
    relation: o.Part = None,
    tail: o.Part = None,
    k: o.K = 10,
    explain: o.Explain = False,
    include_known: o.IncludeKnown = False,
    type: o.Type = None,
    candidate: o.Candidate = None,
    method: o.Method = "best",
    labels: o.Labels = None,
    model: o.Model = None,
    epochs: o.Epochs = None,
    dim: o.Dim = None,
    seed: o.Seed = None,
    device: o.Device = "auto",
    symmetric: o.Symmetric = None,
    columns: o.Columns = None,
    header: o.Header = None,
    separator: o.Separator = None,
    encoding: o.Encoding = None,
    sheet: o.Sheet = None,
    json: o.Json = False,
) -> None:
    """Give two of --head, --relation and --tail, and get the best candidates for the third."""
    from kgserve.cli.local import Local

    with Display(json) as display:
        display.predictions(Local(context.params, display.progress).predict(file, labels))


@command
def evaluate(
    context: typer.Context,
    file: o.GraphFile,
    test: o.TestFile = None,
    method: o.Method = "best",
    model: o.Model = None,
    epochs: o.Epochs = None,
    dim: o.Dim = None,
    seed: o.Seed = None,
    device: o.Device = "auto",
    symmetric: o.Symmetric = None,
    columns: o.Columns = None,
    header: o.Header = None,
    separator: o.Separator = None,
    encoding: o.Encoding = None,
    sheet: o.Sheet = None,
    json: o.Json = False,
) -> None:
    """Measure how well facts that the graph lacks are ranked."""
    from kgserve.cli.local import Local

    with Display(json) as display:
        display.evaluation(Local(context.params, display.progress).evaluate(file, test))


@command
def train(
    context: typer.Context,
    sources: o.Sources,
    output: o.WeightsOutput,
    preset: o.Preset = None,
    decoder: o.Decoder = None,
    dim: o.Dim = None,
    steps: o.Steps = None,
    patience: o.Patience = None,
    seed: o.Seed = None,
    device: o.Device = "auto",
    columns: o.Columns = None,
    header: o.Header = None,
    separator: o.Separator = None,
    encoding: o.Encoding = None,
    sheet: o.Sheet = None,
    json: o.Json = False,
) -> None:
    """Meta-train a model on source graphs."""
    from kgserve.cli.local import Local

    with Display(json) as display:
        display.fields(Local(context.params, display.progress).train(sources, output))


command(transfer)
