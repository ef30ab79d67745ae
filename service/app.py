"""The HTTP application."""

from importlib.metadata import version
from typing import Any

from fastapi import FastAPI
from fastapi.middleware.cors import CORSMiddleware

from service.access import Access
from service.errors import ERROR_RESPONSES, handle_errors
from service.gateway import Gateway
from service.middleware import Admission, Envelope
from service.routes import (
    asking,
    batches,
    browsing,
    console,
    graphs,
    inspection,
    jobs,
    labels,
    maps,
    models,
    predictions,
    retrieval,
    similar,
    snapshots,
    status,
    surveys,
    transfer,
    vectors,
)
from service.shortcut import PredictShortcut

ROUTERS = [
    module.routes
    for module in (
        predictions,
        similar,
        vectors,
        asking,
        retrieval,
        batches,
        browsing,
        maps,
        graphs,
        labels,
        inspection,
        snapshots,
        surveys,
        transfer,
        models,
        jobs,
        console,
        status,
    )
]


class App(FastAPI):
    def openapi(self) -> dict[str, Any]:
        schema = super().openapi()
        schema["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        schema["security"] = [{"key": []}, {}]
        return schema


def create_app(gateway: Gateway, access: Access) -> FastAPI:
    app = App(
        title="kgserve",
        summary="Knowledge-graph embedding and link prediction as a service",
        version=version("kgserve"),
        responses=ERROR_RESPONSES,
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
    )
    app.state.gateway = gateway
    for routes in ROUTERS:
        app.include_router(routes)
    handle_errors(app)
    # The last one added is the outermost.
    app.add_middleware(PredictShortcut)
    app.add_middleware(Admission, access, gateway.settings.max_tenant_requests)
    if access.origins:
        everything = ["*"]
        app.add_middleware(
            CORSMiddleware,
            allow_origins=access.origins,
            allow_methods=everything,
            allow_headers=everything,
            expose_headers=everything,
        )
    app.add_middleware(Envelope, access)
    return app
