"""Labels and types, and finding entities by them."""

from typing import Annotated, Any

from fastapi import Query, Response

from kgserve.files import read_labels, write_labels
from kgserve.labels import Labels, for_export
from kgserve.replies.graphs import DescribedEntity
from service.open_graphs import open_graph
from service.routing import Call, IfMatch, download, router
from service.schemas.common import Id
from service.schemas.graphs import Entities, EntitiesQuery, LabelCounts, LabelOptions, LabelsQuery
from service.uploads import UPLOAD_BODY, Upload, receive_file

routes = router("graphs")


@routes.put("/kg/{id}/labels", openapi_extra=UPLOAD_BODY)
async def put_labels(
    call: Call, id: Id, options: Annotated[LabelOptions, Query()], if_match: IfMatch = None
) -> LabelCounts:
    """Replace the entities' or the relations' label table. It applies at once, to every snapshot."""
    graphs = call.tenant.graphs

    def store(upload: Upload) -> LabelCounts:
        graph = graphs.load(graphs.get(id).folder)
        chosen: dict[str, Any] = options.model_dump() | {"filename": upload.filename}
        table, report = read_labels(upload.path, graph, **chosen, limits=call.gateway.settings)
        graphs.put_labels(id, table, if_match=if_match)
        members = Labels.align(graph.entities, table.filter(attribute="type")).members
        return LabelCounts(**dict(report), types={name: len(each) for name, each in members.items()})

    async with receive_file(call, options.filename) as upload:
        with call.gateway.catalog.writing(call.tenant, id):
            return await call.gateway.run_bulk(call.tenant, store, upload)


@routes.get("/kg/{id}/labels")
async def get_labels(call: Call, id: Id, query: Annotated[LabelsQuery, Query()]) -> Response:
    """Every label, alias, description, type and attribute, one a row, as a file that can be uploaded again."""

    def export() -> Response:
        table = call.tenant.graphs.load_labels(call.tenant.graphs.get(id).labels)
        return download(write_labels(for_export(table), query.format), f"{id}-labels", query.format)

    return await call.gateway.run_bulk(call.tenant, export)


@routes.get("/kg/{id}/entities")
async def find_entities(call: Call, id: Id, query: Annotated[EntitiesQuery, Query()]) -> Entities:
    """Entities whose name or label matches, the closest first."""
    view = await open_graph(call, id, query, present=True)
    labels = view.retriever.graph.entities

    def search() -> Entities:
        found = view.retriever.search(query.q, type=query.type)
        page = found[query.rows]
        rows = zip(labels.names.take(page), labels.describe(page), strict=True)
        entities = [DescribedEntity(entity=name, **known) for name, known in rows]
        return Entities(version=view.provenance["version"], entities=entities, total=len(found))

    return await call.gateway.run_bulk(call.tenant, search)
