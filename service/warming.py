"""Compiling or loading the kernels of the answers other than predictions, before the first request needs them."""

from kgserve.examples import WordedQuestion
from kgserve.labels import LabelledGraph
from model.predictor.answering import Predictor
from model.predictor.sample import sample_snapshot
from model.retrieval.asking.asker import Asker
from model.retrieval.asking.lessons import Lessons
from model.retrieval.multihop import RolePath, answer_query
from model.vectors.projection import project
from model.vectors.served import ServedVectors
from service.answers import Answerer
from service.asking import ask
from service.schemas.asking import AskOptions
from service.schemas.retrieval import SubgraphItem, SubgraphRequest
from service.subgraphs import retrieve


def warm_up_features() -> None:
    predictor = Predictor(sample_snapshot())
    vectors = ServedVectors.of_morse(predictor.snapshot)
    answerer = Answerer(predictor, LabelledGraph.align(predictor.graph, None), vectors)
    retrieve(answerer.retriever, SubgraphRequest(items=[SubgraphItem(question_text="e0 e2")]), None)
    asker = Asker(answerer.retriever, predictor, Lessons.blank())
    ask(asker, WordedQuestion(question="e0 and e2"), AskOptions())
    answer_query(predictor, [RolePath(0, [0, 2])], k=10)
    project(vectors.entities)
    vectors.similar(0, k=1)
    answerer.text_search.nearest("e0", vectors, k=1)
