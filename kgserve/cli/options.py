"""The commands' options, in groups. Their values are checked by the same schemas as over HTTP."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, ClassVar

from typer import Argument, Option

from kgserve.options import EmbedOptions, TrainOptions

# The variables follow one rule, which the help states once.
_Option = partial(Option, show_envvar=False)
_Flag = partial(_Option, metavar="")
_ModelOption = partial(_Option, rich_help_panel="Model")
_FileOption = partial(_Option, rich_help_panel="Reading files")

Host = Annotated[
    str | None, _Option(help="Any but loopback needs KGSERVE_API_KEYS.", show_default="127.0.0.1")
]
Port = Annotated[int | None, _Option(help="0 takes a free one.", show_default="8000")]
Data = Annotated[
    str | None, _Option(help="The store: a folder or s3://BUCKET/PREFIX.", show_default="kgserve-data")
]
Redis = Annotated[str | None, _Option(help="The URL of the Redis that gateways and workers share.")]
Device = Annotated[str, _Option(help="auto, cpu or cuda:N.")]
MetricsPort = Annotated[int | None, _Option(help="Serve Prometheus metrics here once warm.")]
LogLevel = Annotated[str | None, _Option(help="debug, info, warning or error.", show_default="info")]

GraphFile = Annotated[Path, Argument(exists=True, help="A graph file, or a folder that `embed -o` wrote.")]
TestFile = Annotated[
    Path | None, Argument(exists=True, dir_okay=False, help="Test facts; by default a hold-out.")
]
Target = Annotated[Path, Argument(exists=True, dir_okay=False, help="The graph to complete.")]
GraphToAlign = Annotated[Path, Argument(exists=True, dir_okay=False, help="A graph file.")]
Sources = Annotated[list[Path], Argument(exists=True, dir_okay=False, help="Graph files.")]
VectorsOutput = Annotated[
    Path,
    _Option(
        "--output",
        "-o",
        help="A file ending in .npz, .parquet, .tsv or .json; or, with no suffix, a new folder "
        "that `predict` and `evaluate` answer from at once.",
    ),
]
LabelsFile = Annotated[
    Path | None, _Option(exists=True, dir_okay=False, help="A table of labels, descriptions and types.")
]
WeightsOutput = Annotated[Path, _Option("--output", "-o", help="The .safetensors file to write.")]
Json = Annotated[bool, _Flag("--json", help="Print JSON instead of a table.")]
Method = Annotated[str, _Option(help="best, or vectors for the vectors' score alone.")]

_Model = Annotated[str | None, _ModelOption(help="A file that `train` wrote, or a bundled model's id.")]


@dataclass(frozen=True, kw_only=True)
class Reading:
    columns: Annotated[
        str | None, _FileOption(metavar="HEAD,RELATION,TAIL", help="By name, or position from 1.")
    ] = None
    header: Annotated[bool | None, _FileOption(metavar="", help="Whether the first row is a header.")] = None
    separator: Annotated[str | None, _FileOption(help="tab, comma, semicolon, pipe or space.")] = None
    encoding: Annotated[str | None, _FileOption(help="Such as cp1252; by default UTF-8.")] = None
    sheet: Annotated[str | None, _FileOption(help="A worksheet, archived file or JSON list.")] = None
    skip_incomplete: Annotated[
        bool | None, _FileOption("--skip-incomplete", metavar="", help="Set broken rows aside.")
    ] = None
    symmetric: Annotated[
        list[str] | None, _FileOption(metavar="NAME", help="A relation that holds both ways. Repeatable.")
    ] = None


@dataclass(frozen=True, kw_only=True)
class _Computing:
    seed: Annotated[int | None, _ModelOption(help="Equal inputs and seeds give equal results.")] = None
    device: Device = "auto"


@dataclass(frozen=True, kw_only=True)
class EmbedArguments:
    schema: ClassVar = EmbedOptions
    model: _Model = None
    validation: Annotated[
        Path | None,
        _ModelOption(exists=True, dir_okay=False, help="True facts like those that you will ask for."),
    ] = None
    device: Device = "auto"


@dataclass(frozen=True, kw_only=True)
class Training:
    schema: ClassVar = TrainOptions
    device: Device = "auto"


@dataclass(frozen=True, kw_only=True)
class _Choosing:
    k: Annotated[int, _Option("--k", "-k", help="How many answers to give at most.")] = 10
    candidates: Annotated[
        list[str] | None,
        _Option(
            "--candidate",
            metavar="NAME",
            envvar="KGSERVE_CANDIDATE",
            help="Consider only these answers. Repeatable.",
        ),
    ] = None
    labels: LabelsFile = None
    type: Annotated[str | None, _Option(help="Consider only answers of this type.")] = None


@dataclass(frozen=True, kw_only=True)
class Resembling(_Choosing):
    entity: Annotated[str | None, _Option(help="Find the entities that are like this one.")] = None
    about: Annotated[str | None, _Option(help="Or those that this text is about.")] = None
    vector: Annotated[str | None, _Option(help="Or those nearest to these numbers, joined by commas.")] = None


@dataclass(frozen=True, kw_only=True)
class Asking(_Choosing):
    head: Annotated[str | None, _Option(help="The entity that the link starts at.")] = None
    relation: Annotated[str | None, _Option(help="The kind of link.")] = None
    tail: Annotated[str | None, _Option(help="The entity that the link ends at.")] = None
    explain: Annotated[bool, _Flag("--explain", help="Show the paths behind each answer.")] = False
    include_known: Annotated[
        bool, _Flag("--include-known", help="Also rank what the graph already states.")
    ] = False
    method: Method = "best"


@dataclass(frozen=True, kw_only=True)
class TransferOutputs:
    output: Annotated[
        Path, _Option("--output", "-o", help="The completed graph: .tsv, .csv, .nt or .parquet.")
    ]
    links: Annotated[
        Path | None, _Option(help="Also write the added facts with their evidence: .csv or .xlsx.")
    ] = None
    vectors: Annotated[Path | None, _Option(help="Also write MSGT-GNN's vectors: .npz.")] = None


@dataclass(frozen=True, kw_only=True)
class AlignOutputs:
    output: Annotated[Path, _Option("--output", "-o", help="The pairs: .tsv, .csv, .nt or .parquet.")]
    links: Annotated[
        Path | None, _Option(help="Also write them with probabilities and evidence: .csv or .xlsx.")
    ] = None
    sssom: Annotated[Path | None, _Option(help="Also write them in SSSOM: .tsv.")] = None


@dataclass(frozen=True, kw_only=True)
class Matching:
    labels: Annotated[
        list[str] | None,
        _Option(metavar="FILE,GRAPH", help="A table of labels, and the graph file it describes. Repeatable."),
    ] = None
    alignment: Annotated[
        list[str] | None,
        _Option(
            metavar="FILE",
            help="Pairs of names for one entity. FILE,HEAD_IN,TAIL_IN also gives the graph file of each "
            "column. Repeatable.",
        ),
    ] = None
    align_by_name: Annotated[
        bool | None, _Flag(help="Always trust equal names, or use no names.", show_default="checked")
    ] = None


@dataclass(frozen=True, kw_only=True)
class Aligning(Matching):
    min_probability: Annotated[float, _Option(help="Accept the pairs that are this likely.")] = 0.5
    seed: Annotated[int | None, _Option(help="Equal inputs and seeds give equal results.")] = None


@dataclass(frozen=True, kw_only=True)
class Transferring(_Computing, Matching):
    align: Annotated[bool, _Flag(help="Find the pairs that equal names and alignments leave open.")] = True
    maturity: Annotated[
        float | None, _Option(help="The share of its facts that the target has.", show_default="estimated")
    ] = None
    min_probability: Annotated[
        float | None, _Option(help="Add the facts that are this likely.", show_default="for the best F1")
    ] = None
    method: Annotated[str, _ModelOption(help="best, or msgt for MSGT-GNN alone.")] = "best"
    model: _Model = None
    features: Annotated[
        Path | None,
        _ModelOption(exists=True, dir_okay=False, help="A table of names, then categories or numbers."),
    ] = None
    text: Annotated[
        bool, _ModelOption("--text", metavar="", help="Encode names as features; needs the text extra.")
    ] = False
