"""Requests that Schemathesis generates from the OpenAPI description never make the server fail."""

import pytest
import schemathesis
from hypothesis import HealthCheck, given, settings
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error


@pytest.mark.parametrize("mode", GenerationMode)
def test_no_request_gives_a_server_error(api, server, embedded, upload, mode):
    schema = schemathesis.openapi.from_dict(api.get("/openapi.json").json())
    scrap = upload()

    def check(case):
        # A made-up id would stop nearly every request at 404.
        if case.path.startswith("/kg/{id}") and case.method != "DELETE":
            writes = case.method in ("PUT", "PATCH") or case.path.endswith("/embed")
            case.path_parameters = {
                **case.path_parameters,
                "id": (scrap if writes else embedded).removeprefix("/kg/"),
            }
        if case.path.endswith("/embed"):
            case.query = {**(case.query or {}), "wait": 0}
        reply = case.call_and_validate(base_url=server.url, checks=[not_a_server_error], timeout=60)
        if reply.status_code == 202:
            api.delete(reply.headers["location"][0])
        if reply.status_code >= 400:
            assert set(reply.json()["error"]) == {"code", "message"}

    few = settings(
        derandomize=True,
        max_examples=12,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
    )
    for operation in (result.ok() for result in schema.get_all_operations()):
        if mode is GenerationMode.POSITIVE or list(operation.iter_parameters()):
            few(given(operation.as_strategy(generation_mode=mode))(lambda case: check(case)))()
