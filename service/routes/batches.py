"""Embedding many small graphs at once, with nothing stored."""

from service.routing import router

routes = router("answers", only_asks=True)
