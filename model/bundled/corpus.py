"""The public graphs that the bundled weights learn from, and the benchmarks that they must not see."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import polars as pl

from kgserve.graph import COLUMNS, Graph
from kgserve.labels import NO_LABELS, as_label_table

GRAIL = [f"{family}_v{version}" for family in ("WN18RR", "fb237", "nell") for version in range(1, 5)]

# Each benchmark's graph, followed by its files of hidden facts.
BENCHMARKS = {
    **{name: [f"grail/{name}_ind/{part}.txt" for part in ("train", "valid", "test")] for name in GRAIL},
    "ilpc-small": [f"ilpc2022/small/inference{part}.tsv" for part in ("", "_validation", "_test")],
    **{
        name: [f"codex/{name}/{part}.tsv" for part in ("train", "valid", "test")]
        for name in ("codex-s", "codex-m")
    },
    "umls": [f"umls/{part}.tsv" for part in ("train", "valid", "test")],
    **{
        name: [f"{name}/{part}.tsv.gz" for part in ("train", "valid", "test")]
        for name in ("wn18rr", "fb15k237")
    },
}

WIKIDATA = {
    "codex-m": "codex/codex-m/train.tsv",
    "ilpc-small": "ilpc2022/small/train.tsv",
    **{f"wikitopics-{t}": f"wikitopics/{t}.tsv.gz" for t in ("art", "award", "edu", "infra", "org", "tax")},
}
SOURCES = {
    **{name: f"grail/{name}/train.txt" for name in GRAIL},
    **WIKIDATA,
    "kinships": "kinships/train.tsv",
    "conceptnet": "conceptnet-union17/triples.tsv.gz",
}

# For the graphs whose names start so: files of id, label and description, and of id, attribute and number.
NODE_DATA = {
    "wn18rr": ["wn18rr/entities.tsv.gz"],
    "fb": ["fb15k237/entities.tsv.gz", "fb15k237/numeric.tsv.gz"],
    "nell": ["nell-text/entities.tsv.gz"],
    "codex-s": ["codex-text/codex-s-entities.tsv.gz"],
    "umls": ["umls-text/entities.tsv.gz"],
}


@dataclass(frozen=True)
class Corpus:
    """`folder` is laid out as docs/benchmarks.md describes."""

    folder: Path

    def read(self, *files: str) -> pl.DataFrame:
        schema = dict.fromkeys(COLUMNS, pl.String)
        return pl.concat(
            pl.read_csv(self.folder / file, separator="\t", has_header=False, quote_char=None, schema=schema)
            for file in files
        )

    def labels(self, name: str) -> pl.DataFrame:
        """The label table of a graph's whole family."""
        tables = [NO_LABELS]
        for file in next((files for start, files in NODE_DATA.items() if name.lower().startswith(start)), []):
            rows = pl.read_csv(
                self.folder / file, separator="\t", has_header=False, quote_char=None, infer_schema=False
            )
            if "numeric" in file:
                rows.columns = ["name", "attribute", "value"]
                rows = rows.with_columns(kind=pl.lit("entity"), language=pl.lit(None, pl.String))
            else:
                rows.columns = ["name", "label", "description"][: rows.width]
            tables.append(as_label_table(rows).filter(kind="entity").select(NO_LABELS.columns))
        return pl.concat(tables)

    @cached_property
    def _hidden_pairs(self) -> pl.DataFrame:
        pairs = self.read(*(file for files in BENCHMARKS.values() for file in files[1:])).select(
            "head", "tail"
        )
        return pl.concat([pairs, pairs.select(head="tail", tail="head")]).unique()

    def source(self, name: str) -> Graph:
        """A training graph. The public sets overlap, so any pair that a benchmark hides is taken out."""
        return Graph.from_frame(
            self.read(SOURCES[name]).join(self._hidden_pairs, on=["head", "tail"], how="anti")
        )

    def check_unseen(self, name: str, graph: Graph) -> None:
        """Read the benchmarks afresh, so that a fault in the scrubbing does not hide itself."""
        pairs = {frozenset(pair) for pair in graph.to_frame().select("head", "tail").iter_rows()}
        for file in (file for files in BENCHMARKS.values() for file in files[1:]):
            for head, _, tail in self.read(file).iter_rows():
                if frozenset((head, tail)) in pairs:
                    raise ValueError(f"{name} joins {head} and {tail}, which {file} hides.")
