"""A fake of BigQuery's job and metadata API. It executes no SQL: each job pops the next of `outcomes`."""

from dataclasses import dataclass, field
from typing import Any
from uuid import uuid4

from sandbox.google.api import ApiError, Json, Routes, paginate, parse_body
from sandbox.server import Request

_PROJECT = "/bigquery/v2/projects/([^/]+)"
_POLICIES = f"{_PROJECT}/datasets/([^/]+)/tables/([^/]+)/rowAccessPolicies"


@dataclass
class Outcome:
    fields: list[Json] = field(default_factory=list)
    rows: list[list[Any]] = field(default_factory=list)  # Cell values in the API's wire format.
    error: ApiError | None = None
    polls: int = 0  # The number of polls that report the job as running.
    statement_type: str = "SELECT"
    children: list[Json] = field(default_factory=list)  # A script's child jobs, in execution order.


class BigQuery:
    def __init__(self) -> None:
        self.outcomes: list[Outcome] = []
        self.jobs: dict[str, tuple[Json, Outcome]] = {}
        self.datasets: dict[tuple[str, ...], Json] = {}
        self.tables: dict[tuple[str, ...], Json] = {}
        # By (project, dataset, table), then by policy id: the filter predicate and the grantees.
        self.row_access_policies: dict[tuple[str, ...], dict[str, tuple[str, list[str]]]] = {}
        self.routes: Routes = {
            f"GET {_POLICIES}": self._list_row_access_policies,
            f"POST {_POLICIES}/([^/]+):getIamPolicy": self._get_row_access_iam_policy,
            f"POST {_PROJECT}/jobs": self._insert_job,
            f"GET {_PROJECT}/jobs": self._list_child_jobs,
            f"GET {_PROJECT}/jobs/([^/]+)": self._get_job,
            f"POST {_PROJECT}/jobs/([^/]+)/cancel": lambda *arguments: {"job": self._get_job(*arguments)},
            f"GET {_PROJECT}/queries/([^/]+)": self._get_query_results,
            f"GET {_PROJECT}/datasets": self._list_datasets,
            f"GET {_PROJECT}/datasets/([^/]+)": self._get_resource,
            f"PATCH {_PROJECT}/datasets/([^/]+)": self._patch,
            f"GET {_PROJECT}/datasets/([^/]+)/tables/([^/]+)": self._get_resource,
            f"PATCH {_PROJECT}/datasets/([^/]+)/tables/([^/]+)": self._patch,
        }

    def set_dataset(self, project: str, dataset: str, access: list[Json]) -> None:
        reference = {"projectId": project, "datasetId": dataset}
        self.datasets[project, dataset] = {
            "datasetReference": reference,
            "access": access,
            "etag": uuid4().hex,
        }

    def _insert_job(self, request: Request, project: str) -> Json:
        job_id = parse_body(request)["jobReference"]["jobId"]
        if job_id in self.jobs:
            raise ApiError(409, "duplicate", f"Already Exists: Job {project}:{job_id}")
        self.jobs[job_id] = parse_body(request), self.outcomes.pop(0) if self.outcomes else Outcome()
        return parse_body(request) | {"status": {"state": "RUNNING"}}

    def _get_job(self, request: Request, project: str, job_id: str) -> Json:
        job, outcome = self.jobs[job_id]
        if request.query.get("location") != job["jobReference"]["location"]:
            raise ApiError(404, "notFound", f"Not found: Job {project}:{job_id}")
        status: Json = {"state": "RUNNING" if outcome.polls else "DONE"}
        if outcome.error and not outcome.polls:
            status |= {"errorResult": outcome.error.detail, "errors": [outcome.error.detail]}
        statistics: Json = {"query": {"statementType": outcome.statement_type}}
        if outcome.children:
            statistics["numChildJobs"] = str(len(outcome.children))
        if job["configuration"]["query"].get("createSession"):
            statistics["sessionInfo"] = {"sessionId": f"session of {job_id}"}
        return job | {"status": status, "statistics": statistics}

    def _list_child_jobs(self, request: Request, project: str) -> Json:
        job, outcome = self.jobs[request.query["parentJobId"]]
        children = [
            {"jobReference": job["jobReference"] | {"jobId": f"script_job_{index}"}} | child
            for index, child in enumerate(outcome.children)
        ]
        return paginate(request, "jobs", children[::-1])

    def _get_query_results(self, request: Request, project: str, job_id: str) -> Json:
        reference, outcome = self._get_job(request, project, job_id)["jobReference"], self.jobs[job_id][1]
        outcome.polls = max(outcome.polls - 1, 0)
        if outcome.polls:
            return {"jobReference": reference, "jobComplete": False}
        if outcome.error:  # getQueryResults returns a failed job's error as its own.
            raise outcome.error
        rows = [{"f": [{"v": cell} for cell in row]} for row in outcome.rows]
        done = {"jobReference": reference, "jobComplete": True, "totalRows": str(len(rows))}
        return done | {"schema": {"fields": outcome.fields}} | paginate(request, "rows", rows, "pageToken")

    def _list_datasets(self, request: Request, project: str) -> Json:
        return paginate(
            request, "datasets", [resource for key, resource in self.datasets.items() if key[0] == project]
        )

    def _list_row_access_policies(self, request: Request, *table: str) -> Json:
        reference = dict(zip(("projectId", "datasetId", "tableId"), table, strict=True))
        policies = [
            {"rowAccessPolicyReference": {**reference, "policyId": name}, "filterPredicate": predicate}
            for name, (predicate, _) in self.row_access_policies.get(table, {}).items()
        ]
        return paginate(request, "rowAccessPolicies", policies) if policies else {}

    def _get_row_access_iam_policy(self, _: Request, *key: str) -> Json:
        members = self.row_access_policies[key[:3]][key[3]][1]
        bindings = [{"role": "roles/bigquery.filteredDataViewer", "members": members}]
        return {"etag": "ACAB"} | ({"bindings": bindings} if members else {})

    def _get_resource(self, _: Request, *key: str) -> Json:
        if resource := self.datasets.get(key) or self.tables.get(key):
            return resource
        raise ApiError(404, "notFound", f"Not found: {'Table' if key[2:] else 'Dataset'} {'.'.join(key)}")

    def _patch(self, request: Request, *key: str) -> Json:
        resource, access = self._get_resource(request, *key), parse_body(request).get("access", [])
        if request.headers.get("If-Match") not in (None, resource.get("etag")):
            raise ApiError(412, "conditionNotMet", "Precondition check failed.")
        if request.query.get("accessPolicyVersion") != "3" and any("condition" in entry for entry in access):
            raise ApiError(400, "invalid", "A conditional binding needs accessPolicyVersion 3.")
        if any(access.count(entry) > 1 for entry in access):
            raise ApiError(400, "invalid", "Duplicate authorized datasets.")
        resource.update(parse_body(request), etag=uuid4().hex)
        return resource
