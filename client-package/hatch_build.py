"""Takes the code, the version and the requirements of kgserve-client from the whole product."""

import tomllib
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from hatchling.metadata.plugin.interface import MetadataHookInterface
from packaging.requirements import Requirement

_HERE = Path(__file__).parent
# A source distribution carries its own copy of what it needs.
_PRODUCT = _HERE / "product" if (_HERE / "product").is_dir() else _HERE.parent


class ProductMetadata(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        product = tomllib.loads((_PRODUCT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
        required = {Requirement(each).name: each for each in product["dependencies"]}
        extras = product["optional-dependencies"]
        metadata["version"], metadata["requires-python"] = product["version"], product["requires-python"]
        metadata["dependencies"] = [required[name] for name in self.config["dependencies"]]
        metadata["optional-dependencies"] = {name: extras[name] for name in self.config["extras"]}


class ProductCode(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        left_out = {*self.config["server-only"], "__pycache__"}
        code = [
            f"kgserve/{path.name}" for path in (_PRODUCT / "kgserve").iterdir() if path.name not in left_out
        ]
        if self.target_name == "sdist":
            places = {name: f"product/{name}" for name in (*code, "pyproject.toml", "LICENSE")}
        else:
            places = {name: name for name in code}
            build_data["extra_metadata"][str(_PRODUCT / "LICENSE")] = "LICENSE"
        build_data["force_include"].update({str(_PRODUCT / name): place for name, place in places.items()})
