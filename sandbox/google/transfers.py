"""A fake of the Data Transfer API. The server assigns ids, and display names are not unique."""

from uuid import uuid4

from sandbox.google.api import ApiError, Json, Routes, paginate, parse_body
from sandbox.server import Request

_PARENT = "projects/[^/]+/locations/[^/]+"


class Transfers:
    def __init__(self) -> None:
        self.configs: dict[str, Json] = {}
        self.routes: Routes = {
            f"GET /v1/({_PARENT})/transferConfigs": self._list,
            f"POST /v1/({_PARENT})/transferConfigs": self._create,
            f"GET /v1/({_PARENT}/transferConfigs/[^/]+)": lambda _, name: self.configs[name],
            f"PATCH /v1/({_PARENT}/transferConfigs/[^/]+)": self._update,
            f"DELETE /v1/({_PARENT}/transferConfigs/[^/]+)": lambda _, name: self.configs.pop(name) and {},
        }

    def add(self, parent: str, config: Json, owner: str) -> Json:
        name = f"{parent}/transferConfigs/{uuid4()}"
        return self.configs.setdefault(name, config | {"name": name, "ownerInfo": {"email": owner}})

    def _list(self, request: Request, parent: str) -> Json:
        configs = [
            {key: value for key, value in config.items() if key != "ownerInfo"}
            for name, config in self.configs.items()
            if name.startswith(f"{parent}/")
            and request.query.get("dataSourceIds") in (None, config["dataSourceId"])
        ]
        return paginate(request, "transferConfigs", configs)

    def _create(self, request: Request, parent: str) -> Json:
        return self.add(
            parent, parse_body(request), request.query.get("serviceAccountName", "caller@example.com")
        )

    def _update(self, request: Request, name: str) -> Json:
        config = self.configs[name]
        for path in request.query["updateMask"].split(","):
            if path == "serviceAccountName":
                config["ownerInfo"] = {"email": request.query[path]}
            elif path in ("name", "dataSourceId"):
                raise ApiError(400, "invalid", f"{path} cannot be changed.")
            elif path in parse_body(request):
                config[path] = parse_body(request)[path]
            else:
                config.pop(path, None)
        return config
