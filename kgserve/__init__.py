"""Knowledge-graph embedding and link prediction as a service."""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = ["AsyncClient", "Client", "Fusion", "Problem", "Subgraph"]

if TYPE_CHECKING:
    from kgserve.client import Client
    from kgserve.client.asynchronous import AsyncClient
    from kgserve.errors import Problem
    from kgserve.fusion import Fusion
    from kgserve.subgraphs import Subgraph
else:
    # Each is imported at first use, so that a client needs no torch.
    _MODULES = {
        "AsyncClient": "client.asynchronous",
        "Client": "client",
        "Fusion": "fusion",
        "Problem": "errors",
        "Subgraph": "subgraphs",
    }

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'kgserve' has no attribute {name!r}")
        return getattr(import_module(f"kgserve.{_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
