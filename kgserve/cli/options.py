"""The commands' arguments and options. Their values are checked by the same schemas as over HTTP."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Host = Annotated[
    str | None, Option(help="Any but loopback needs KGSERVE_API_KEYS.", show_default="127.0.0.1")
]
Port = Annotated[int | None, Option(show_default="8000")]
Data = Annotated[
    str | None, Option(help="The store: a folder or s3://BUCKET/PREFIX.", show_default="kgserve-data")
]
Redis = Annotated[str | None, Option(help="The URL of the Redis that gateways and workers share.")]
Device = Annotated[str, Option(help="auto, cpu or cuda:N.")]
MetricsPort = Annotated[int | None, Option(help="Serve Prometheus metrics here once warm.")]
LogLevel = Annotated[str | None, Option(help="debug, info, warning or error.", show_default="info")]

GraphFile = Annotated[Path, Argument(exists=True, help="A graph file, or a folder that `embed -o` wrote.")]
TestFile = Annotated[
    Path | None, Argument(exists=True, dir_okay=False, help="Test facts; by default a hold-out.")
]
Sources = Annotated[list[Path], Argument(exists=True, dir_okay=False, help="Graph files.")]
VectorsOutput = Annotated[
    Path,
    Option(
        "--output",
        "-o",
        help="A file ending in .npz, .parquet, .tsv or .json; or, with no suffix, a new folder "
        "that `predict` and `evaluate` answer from at once.",
    ),
]
WeightsOutput = Annotated[
    Path, Option("--output", "-o", dir_okay=False, help="The safetensors file to write.")
]
Json = Annotated[bool, Option("--json", help="Print JSON instead of a table.")]

Part = Annotated[str | None, Option(help="A name from the graph.")]
K = Annotated[int, Option("--k", "-k", help="How many answers to give at most.")]
Explain = Annotated[bool, Option("--explain", help="Show the paths behind each answer.")]
IncludeKnown = Annotated[bool, Option("--include-known", help="Also rank what the graph already states.")]
Type = Annotated[str | None, Option(help="Consider only answers of this type; needs --labels.")]
Candidate = Annotated[list[str] | None, Option(help="Consider only these answers. Repeatable.")]
Method = Annotated[str, Option(help="best or vectors.")]
Labels = Annotated[Path | None, Option(exists=True, dir_okay=False, help="A table of name, label and type.")]

_MODEL = "Model"
Model = Annotated[str | None, Option(help="A weights file or a bundled model's id.", rich_help_panel=_MODEL)]
Epochs = Annotated[
    int | None, Option(help="Passes of training on this graph; 0 is none.", rich_help_panel=_MODEL)
]
Dim = Annotated[int | None, Option(help="Length of an entity vector.", rich_help_panel=_MODEL)]
Seed = Annotated[
    int | None, Option(help="Equal inputs and seeds give equal results.", rich_help_panel=_MODEL)
]
Preset = Annotated[
    str | None, Option(help="default, or paper for MorsE as published.", rich_help_panel=_MODEL)
]
Decoder = Annotated[str | None, Option(help="transe, distmult, complex or rotate.", rich_help_panel=_MODEL)]
Steps = Annotated[int | None, Option(help="The most meta-training steps to take.", rich_help_panel=_MODEL)]
Patience = Annotated[
    int | None, Option(help="Validations without a gain before stopping.", rich_help_panel=_MODEL)
]

_FILE = "Reading files"
Symmetric = Annotated[
    list[str] | None, Option(help="A relation that holds both ways. Repeatable.", rich_help_panel=_FILE)
]
Columns = Annotated[
    str | None,
    Option(metavar="HEAD,RELATION,TAIL", help="By name, or position from 1.", rich_help_panel=_FILE),
]
Header = Annotated[bool | None, Option(help="Whether the first row is a header.", rich_help_panel=_FILE)]
Separator = Annotated[str | None, Option(help="tab, comma, semicolon, pipe or space.", rich_help_panel=_FILE)]
Encoding = Annotated[str | None, Option(help="Such as cp1252; by default UTF-8.", rich_help_panel=_FILE)]
Sheet = Annotated[str | None, Option(help="The worksheet of an xlsx file.", rich_help_panel=_FILE)]
