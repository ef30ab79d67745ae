"""From an upload to a scikit-learn classifier: python examples/classify.py GRAPH CLASSES [URL]

CLASSES has an entity and its class on each line, with a tab between them.
"""

import sys

import polars as pl
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score

from kgserve import Client

graph, table, *url = sys.argv[1:]
names, classes = pl.read_csv(table, separator="\t", has_header=False, quote_char=None, infer_schema=False)

client = Client(*url)
client.upload("classify", graph)
client.embed("classify", refit=True)
features = client.vectors("classify", names).vectors

accuracy = cross_val_score(LogisticRegression(C=10), features, classes.to_list()).mean()
print(f"Accuracy over five folds: {accuracy:.3f}")
