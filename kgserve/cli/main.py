"""The commands. Each imports only what it needs, so that `--help` is quick and a gateway has no torch."""

import atexit
import gc
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from kgserve.cli import options as o
from kgserve.cli.asking_options import AskArguments, ExamplesFile, LabelsFile
from kgserve.cli.command import as_command

if TYPE_CHECKING:
    from kgserve.cli.display import Display

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["--help", "-h"]},
)


def command(function: Callable[..., None]) -> None:
    app.command(context_settings={"auto_envvar_prefix": "KGSERVE"})(as_command(function))


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"kgserve {version('kgserve')}")
        raise typer.Exit


@app.callback()
def _program(
    version: Annotated[
        bool, typer.Option("--version", metavar="", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Knowledge-graph embedding and link prediction. Each option is also a variable KGSERVE_<OPTION>."""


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
def check(data: o.Data = None, json: o.Json = False) -> None:
    """Read a whole store, and name each file that is damaged or missing."""
    from kgserve.cli.check import report
    from kgserve.settings import load_settings

    report(load_settings(data=data).data, json=json)


@command
def embed(
    file: o.GraphFile,
    output: o.VectorsOutput,
    embedding: o.EmbedArguments,
    reading: o.Reading,
    labels: o.LabelsFile = None,
    json: o.Json = False,
) -> None:
    """Embed a graph and write its vectors."""
    with _local_job(json) as display:
        from kgserve.cli import local

        display.embedded(local.embed(file, output, labels, embedding, reading, display.progress))


@command
def predict(
    file: o.GraphFile, asking: o.Asking, embedding: o.EmbedArguments, reading: o.Reading, json: o.Json = False
) -> None:
    """Give two of --head, --relation and --tail, and get the best candidates for the third."""
    with _local_job(json) as display:
        from kgserve.cli import local

        display.predictions(local.predict(file, asking, embedding, reading, display.progress), asking)


@command
def similar(
    file: o.GraphFile,
    asking: o.Resembling,
    embedding: o.EmbedArguments,
    reading: o.Reading,
    json: o.Json = False,
) -> None:
    """Give one of --entity, --about and --vector, and get the entities that are most like it."""
    with _local_job(json) as display:
        from kgserve.cli.local_similar import similar

        display.neighbours(similar(file, asking, embedding, reading, display.progress))


@command
def ask(file: o.GraphFile, asking: AskArguments, reading: o.Reading, json: o.Json = False) -> None:
    """Answer a question in words. From a folder that `embed` wrote, missing links are predicted too."""
    with _local_job(json) as display:
        from kgserve.cli import local_asking

        display.asked(local_asking.ask(file, asking, reading, display.progress), context=asking.context)


@command
def teach(
    file: o.GraphFile,
    examples: ExamplesFile,
    output: o.WeightsOutput,
    reading: o.Reading,
    labels: LabelsFile = None,
    json: o.Json = False,
) -> None:
    """Learn the wording of questions from their answers, for `ask --lessons`."""
    with _local_job(json) as display:
        from kgserve.cli import local_asking

        display.taught(local_asking.teach(file, examples, output, labels, reading, display.progress))


@command
def evaluate(
    *,
    file: o.GraphFile,
    test: o.TestFile = None,
    method: o.Method = "best",
    embedding: o.EmbedArguments,
    reading: o.Reading,
    json: o.Json = False,
) -> None:
    """Measure how well facts that the graph lacks are ranked."""
    with _local_job(json) as display:
        from kgserve.cli import local

        display.evaluation(local.evaluate(file, test, method, embedding, reading, display.progress))


@command
def train(
    sources: o.Sources,
    output: o.WeightsOutput,
    training: o.Training,
    reading: o.Reading,
    json: o.Json = False,
) -> None:
    """Meta-train a model on source graphs."""
    with _local_job(json) as display:
        from kgserve.cli import local

        display.trained(local.train(sources, output, training, reading, display.progress))


@command
def align(
    first: o.GraphToAlign,
    second: o.GraphToAlign,
    outputs: o.AlignOutputs,
    aligning: o.Aligning,
    reading: o.Reading,
    json: o.Json = False,
) -> None:
    """Find which entities of two graphs are one."""
    with _local_job(json) as display:
        from kgserve.cli.local_transfer import align

        display.aligned(align([first, second], outputs, aligning, reading, display.progress))


@command
def transfer(
    target: o.Target,
    sources: o.Sources,
    outputs: o.TransferOutputs,
    transferring: o.Transferring,
    reading: o.Reading,
    json: o.Json = False,
) -> None:
    """Complete a young graph from mature ones."""
    with _local_job(json) as display:
        from kgserve.cli.local_transfer import transfer

        display.transferred(transfer([target, *sources], outputs, transferring, reading, display.progress))


@contextmanager
def _local_job(json: bool) -> Iterator["Display"]:
    from kgserve.cli.display import Display

    # Collecting garbage among the libraries' objects, as they load and at exit, would take a third of a short job.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # Like Ctrl-C, so that no half-written file stays.
    earlier = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with Display(json) as display:
            yield display
    finally:
        signal.signal(signal.SIGTERM, earlier)
