"""Labels and types, and finding entities by them."""

from contextlib import suppress
from typing import Annotated, Any

from fastapi import Query

from kgserve.errors import Conflict, InvalidInput
from kgserve.files import read_labels
from kgserve.labels import Labels
from service.routing import Call, IfMatch, router
from service.schemas.common import Id, SnapshotChoice
from service.schemas.graphs import Entities, EntitiesQuery, Entity, FileOptions, LabelCounts
from service.uploads import UPLOAD_BODY, Upload, receive_file

routes = router("graphs")


@routes.put("/kg/{id}/labels", openapi_extra=UPLOAD_BODY)
async def put_labels(
    call: Call, id: Id, options: Annotated[FileOptions, Query()], if_match: IfMatch = None
) -> LabelCounts:
    """Replace the table of name, label and optional type. It applies at once, to every snapshot."""
    graphs = call.tenant.graphs

    def store(upload: Upload) -> LabelCounts:
        graph = graphs.load(graphs.get(id).folder)
        chosen: dict[str, Any] = options.model_dump() | {"filename": upload.filename}
        table = read_labels(upload.path, **chosen, limits=call.gateway.settings)
        names = table["name"].unique(maintain_order=True)
        is_entity, is_relation = graph.entities.find_all(names) >= 0, graph.relations.find_all(names) >= 0
        if len(names) and not (is_entity | is_relation).any():
            raise InvalidInput(
                f"None of the table's names, such as {names[0]!r}, is in the graph, "
                f"whose names are such as {graph.entities[0]!r}."
            )
        graphs.put_labels(id, table, if_match=if_match)
        return LabelCounts(
            entities=int(is_entity.sum()),
            relations=int(is_relation.sum()),
            unknown=int((~is_entity & ~is_relation).sum()),
            types={
                name: len(members) for name, members in Labels.align(graph.entities, table).members.items()
            },
        )

    async with receive_file(call, options.filename) as upload:
        with call.gateway.catalog.writing(call.tenant, id):
            return await call.gateway.run_bulk(call.tenant, store, upload)


@routes.get("/kg/{id}/entities")
async def find_entities(call: Call, id: Id, query: Annotated[EntitiesQuery, Query()]) -> Entities:
    """Entities whose name or label matches, the closest first."""
    graphs, view = call.tenant.graphs, None
    with suppress(Conflict):
        view = await call.view(id, SnapshotChoice())

    def search() -> Entities:
        if view and not view.provenance["stale"]:
            record, labels = view.record, view.answerer.graph.entities
        else:
            record = graphs.get(id)
            labels = Labels.align(graphs.load(record.folder).entities, graphs.load_labels(record.labels))
        found = labels.search(query.q, type=query.type)
        page = found[query.rows]
        rows = zip(labels.names.take(page), labels.take(page), labels.types_of(page), strict=True)
        entities = [Entity(entity=name, label=label, types=types) for name, label, types in rows]
        return Entities(version=record.version, entities=entities, total=len(found))

    return await call.gateway.run_bulk(call.tenant, search)
