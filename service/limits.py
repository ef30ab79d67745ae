"""The limits that no setting moves. `GET /info` reports them."""

from dataclasses import dataclass

from kgserve.examples import MAX_EXAMPLES, MAX_QUESTION_LENGTH
from kgserve.options import MAX_SURVEY_LINKS
from model.retrieval.bridges import MAX_HOPS


@dataclass(frozen=True)
class FixedLimits:
    max_k: int = 4096
    max_queries: int = 1024
    max_scored_triples: int = 10_000
    max_explained_links: int = 10_000
    max_survey_links: int = MAX_SURVEY_LINKS
    max_page: int = 100_000
    max_chosen_numbers: int = 16_000_000
    max_wait_seconds: int = 600
    max_subgraph_nodes: int = 2000
    max_nodes_in_all: int = 250_000
    max_edges_in_all: int = 10_000_000
    max_numbers_in_all: int = 128_000_000
    max_text_in_all: int = 1_000_000
    max_query_paths: int = 8
    max_query_hops: int = 8
    max_hops_in_all: int = 4096
    max_answers_in_all: int = 100_000
    max_batch_graphs: int = 4096
    max_batch_triples: int = 250_000
    max_tenant_batches: int = 16
    max_facts: int = 2000
    max_question_length: int = MAX_QUESTION_LENGTH
    max_examples: int = MAX_EXAMPLES
    max_hops: int = MAX_HOPS


LIMITS = FixedLimits()
