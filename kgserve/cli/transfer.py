"""The `transfer` command."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option

from kgserve.cli import options as o
from kgserve.cli.display import Display

Target = Annotated[Path, Argument(exists=True, dir_okay=False, help="The graph to complete.")]
Output = Annotated[
    Path, Option("--output", "-o", dir_okay=False, help="The completed graph: .tsv, .csv, .nt or .parquet.")
]
LinksOutput = Annotated[
    Path | None, Option(dir_okay=False, help="Also write the added facts with their evidence: .csv or .xlsx.")
]
VectorsOutput = Annotated[Path | None, Option(dir_okay=False, help="Also write MSGT-GNN's vectors: .npz.")]
Alignments = Annotated[
    list[str] | None,
    Option(
        metavar="FILE[,HEAD_IN,TAIL_IN]",
        help="Pairs of names for one entity, and optionally the graph file of each column. Repeatable.",
    ),
]
AlignByName = Annotated[
    bool | None, Option(help="Equal names are one entity.", show_default="without --alignment")
]
Maturity = Annotated[
    float | None, Option(help="The share of its facts that the target has.", show_default="estimated")
]
MinProbability = Annotated[
    float | None, Option(help="Add the facts that are this likely.", show_default="for the best F1")
]
Method = Annotated[str, Option(help="best, or msgt for MSGT-GNN alone.")]
Features = Annotated[
    Path | None, Option(exists=True, dir_okay=False, help="A table of names, then categories or numbers.")
]
Text = Annotated[bool, Option("--text", help="Encode names as features; needs the text extra.")]


def transfer(
    context: Context,
    target: Target,
    sources: o.Sources,
    output: Output,
    links: LinksOutput = None,
    vectors: VectorsOutput = None,
    alignment: Alignments = None,
    align_by_name: AlignByName = None,
    maturity: Maturity = None,
    min_probability: MinProbability = None,
    method: Method = "best",
    features: Features = None,
    text: Text = False,
    model: o.Model = None,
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
    """Complete a young graph from mature ones."""
    from kgserve.cli.local_transfer import LocalTransfer

    with Display(json) as display:
        result = LocalTransfer(context.params, display.progress).transfer(target, sources, features)
        display.fields(result if json else _flattened(result))


def _flattened(result: dict[str, Any]) -> dict[str, Any]:
    fields = {name: result[name] for name in ("output", "added", "new_entities")}
    for source in result["sources"]:
        line = "weight {weight:.2f}, {aligned} entities aligned, behind {added} additions".format_map(source)
        fields[f"source {source['id']}"] = source["note"] or line
    for alignment in result["alignments"]:
        fields[f"alignment {alignment['id']}"] = "{matched} matched, {unmatched} unmatched".format_map(
            alignment
        )
    if conflicts := result["conflicts"]["total"]:
        fields["conflicts"] = f"{conflicts}, such as {' and '.join(result['conflicts']['examples'][0])}"
    return fields | {f"estimate: {name}": value for name, value in result["estimate"].items()}
