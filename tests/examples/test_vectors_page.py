import re
from pathlib import Path

import pytest

pytest.importorskip("sklearn")
ROOT = Path(__file__).parents[2]


def test_the_code_on_the_page_does_what_it_says(server, monkeypatch, capsys):
    code = "".join(re.findall(r"```python\n(.*?)```", (ROOT / "docs/vectors.md").read_text(), re.DOTALL))
    monkeypatch.chdir(ROOT)
    page = {}

    exec(code.replace("Client()", f"Client({server.url!r})").replace('"bikes"', '"page"'), page)

    assert capsys.readouterr().out == "[2]\n"
    client = page["client"]
    [best] = client.predict("page", "dynamo", "made_by", k=1, method="vectors")
    assert page["scores"][client.vectors("page").names.index(best.tail)] == pytest.approx(
        best.score, abs=1e-3
    )
