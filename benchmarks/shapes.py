"""Random graphs of awkward shapes, as frames of about `size` triples."""

import numpy as np
import polars as pl


def _frame(heads, relations, tails):
    columns = {"head": ("e", heads), "relation": ("r", relations), "tail": ("e", tails)}
    return pl.DataFrame(
        {name: prefix + pl.Series(values).cast(pl.String) for name, (prefix, values) in columns.items()}
    ).unique(maintain_order=True)


def _near(random, heads, entities, reach=20):
    """Tails close to their heads, so that there are triangles to learn from."""
    return (heads + random.integers(1, reach, len(heads))) % entities


def one_hub(size, random):
    """Every entity is linked to one, which so has a quarter of the triples."""
    entities = size // 4
    heads = random.integers(1, entities, size - entities)
    return pl.concat(
        [
            _frame(np.arange(1, entities), np.zeros(entities - 1, int), np.zeros(entities - 1, int)),
            _frame(heads, random.integers(1, 10, len(heads)), _near(random, heads, entities)),
        ]
    )


def many_relations(size, random):
    heads = random.integers(size // 8, size=size)
    return _frame(heads, random.integers(min(5000, size // 2), size=size), _near(random, heads, size // 8))


def one_relation(size, random):
    heads = random.integers(size // 5, size=size)
    return _frame(heads, np.zeros(size, int), _near(random, heads, size // 5))


def small_components(size, random):
    """Islands of six entities."""
    island, head, step = random.integers([0, 0, 1], [size // 8, 6, 6], (size, 3)).T
    return _frame(6 * island + head, step, 6 * island + (head + step) % 6)


SHAPES = {shape.__name__: shape for shape in (one_hub, many_relations, one_relation, small_components)}
