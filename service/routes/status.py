"""How the server is."""

from asyncio import to_thread
from contextlib import suppress
from dataclasses import asdict
from importlib.metadata import version
from typing import Any

from fastapi import Response
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Gauge, generate_latest

from kgserve.errors import Unavailable
from kgserve.settings import Limits
from service.limits import LIMITS
from service.routing import Call, router

routes = router("status")


@routes.get("/health")
async def health() -> dict[str, str]:
    """The process is alive."""
    return {"status": "ok"}


@routes.get("/ready")
async def ready(call: Call) -> dict[str, bool]:
    """Warm-up is over and the store answers. Redis is not asked, as embedded graphs answer without it."""
    if not call.gateway.ready:
        raise Unavailable("The server is warming up or shutting down.")
    # A listing, since a read from a missing bucket looks like that of a missing key.
    await to_thread(call.gateway.store.blobs.files, ".ready")
    return {"ready": True}


@routes.get("/info")
async def info(call: Call) -> dict[str, Any]:
    """The version, the limits, and the device of each live worker (null while Redis is down)."""
    settings, devices = call.gateway.settings, None
    with suppress(Unavailable):
        devices = await call.gateway.queue.devices()
    return {
        "version": version("kgserve"),
        "tenant": call.tenant.name,
        "read_only": call.scope["caller"].read_only,
        "queue": "redis" if settings.redis else "memory",
        "devices": devices,
        "limits": {name: getattr(settings, name) for name in Limits.model_fields} | asdict(LIMITS),
    }


@routes.get("/metrics", response_class=Response)
async def metrics(call: Call) -> Response:
    """In the text format of Prometheus. Where there are several tenants, only the operator sees others' work."""
    sees_all, queue = call.scope["caller"].sees_all, CollectorRegistry()
    depth = Gauge("kgserve_queue_depth", "Jobs queued or running", ["lane"], registry=queue)
    is_up = Gauge("kgserve_queue_up", "Whether the queue answers", registry=queue)
    with suppress(Unavailable):
        for lane, jobs in (await call.gateway.queue.depths(None if sees_all else call.tenant.name)).items():
            depth.labels(lane).set(jobs)
        is_up.set(1)
    text = generate_latest(queue) + (generate_latest() if sees_all else b"")
    return Response(text, media_type=CONTENT_TYPE_LATEST)
