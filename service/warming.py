"""Compiling or loading the kernels of the answers other than predictions, before the first request needs them."""

from kgserve.labels import LabelledGraph
from model.predictor.answering import Predictor
from model.predictor.sample import sample_snapshot
from model.retrieval.multihop import RolePath, answer_query
from model.vectors.projection import project
from service.answers import Answerer
from service.schemas.retrieval import SubgraphItem, SubgraphRequest
from service.subgraphs import retrieve


def warm_up_features() -> None:
    predictor = Predictor(sample_snapshot())
    answerer = Answerer(predictor, LabelledGraph.align(predictor.graph, None))
    retrieve(answerer, SubgraphRequest(items=[SubgraphItem(question_text="e0 e2")]))
    answer_query(predictor, [RolePath(0, [0, 2])], k=10)
    project(predictor.vectors)
