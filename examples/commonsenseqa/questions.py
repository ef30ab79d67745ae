"""CommonsenseQA in the in-house split of Lin et al. (2019)."""

from pathlib import Path

import polars as pl

NUM_CHOICES = 5


def read_questions(folder: Path) -> pl.DataFrame:
    """A row for each question: `split` (train, dev or test), `stem`, `choices`, and the `answer`'s position."""
    train_ids = pl.read_csv(folder / "inhouse_split_qids.txt.gz", has_header=False, infer_schema=False)
    is_train = pl.col("id").is_in(train_ids.to_series().to_list())
    train = pl.read_ndjson(folder / "train_rand_split.jsonl.gz")
    dev = pl.read_ndjson(folder / "dev_rand_split.jsonl.gz")
    questions = pl.concat(
        [
            train.with_columns(split=pl.when(is_train).then(pl.lit("train")).otherwise(pl.lit("test"))),
            dev.with_columns(split=pl.lit("dev")),
        ]
    )
    return questions.unnest("question").select(
        "split",
        "stem",
        choices=pl.col("choices").list.eval(pl.element().struct.field("text")),
        answer=pl.col("answerKey").replace_strict(list("ABCDE"), list(range(NUM_CHOICES))),
    )


def pairs(questions: pl.DataFrame) -> list[tuple[str, str]]:
    """Each question with each of its choices, in order."""
    return [(stem, choice) for stem, choices in questions["stem", "choices"].rows() for choice in choices]
