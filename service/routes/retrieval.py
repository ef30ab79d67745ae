"""Subgraphs and multi-hop queries, for question answering."""

from service.routing import router

routes = router("answers", only_asks=True)
