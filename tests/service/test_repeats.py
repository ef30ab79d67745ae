"""Writes that are sent again with their idempotency key."""

import pytest

from tests.support.processes import as_tsv

TRIPLE = ["a", "r", "b"]


def test_the_repeat_of_a_patch_without_effect_has_none_either(api, upload):
    path, removal = upload(), {"json": {"remove": [TRIPLE]}, "headers": {"idempotency-key": "k"}}
    assert api.patch(path, **removal).json()["version"] == 1
    grown = api.patch(path, json={"add": [TRIPLE]}).json()
    assert api.patch(path, **removal).json()["triples"] == grown["triples"]


@pytest.mark.parametrize("first", [{"add": [TRIPLE]}, {"remove": [TRIPLE]}])
def test_a_key_cannot_be_used_for_another_write(api, upload, first):
    path, key = upload(), {"idempotency-key": "k"}
    version = api.patch(path, json=first, headers=key).json()["version"]
    for other in ({"add": [["c", "r", "d"]]}, {}):
        assert "Idempotency-Key" in api.patch(path, json=other, headers=key).text
    assert api.put(path, content=as_tsv([TRIPLE]), headers=key).status_code == 422
    assert api.get(path).json()["version"] == version


def test_a_form_is_the_same_request_under_another_boundary(api, upload):
    path, key = upload(), {"idempotency-key": "k"}

    def put(boundary, text, size):
        part = 'Content-Disposition: form-data; name="file"; filename="g.tsv"'
        body = f"--{boundary}\r\n{part}\r\n\r\n{text}\r\n--{boundary}--\r\n".encode()
        chunks = (body[at : at + size] for at in range(0, len(body), size))
        return api.put(
            path, content=chunks, headers=key | {"content-type": f"multipart/form-data; boundary={boundary}"}
        )

    assert put("first-mark", as_tsv([TRIPLE]), 1000).json()["version"] == 2
    assert put("the-second-mark", as_tsv([TRIPLE]), 7).json()["version"] == 2
    assert put("first-mark", as_tsv([["a", "r", "c"]]), 1000).status_code == 422
