"""Reads dataset options, grants and row access policies from BigQuery's REST API."""

from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from google.api_core.exceptions import NotFound
from google.cloud.bigquery import Client, DatasetReference

from data_ocean.access import Dataset, RoleBinding, RowAccessPolicy, normalize_member
from data_ocean.catalog import QualifiedName
from data_ocean.googlesql.literals import quote_string
from warehouse.bigquery.errors import REQUEST_TIMEOUT_SECONDS, RETRY, translate_api_errors

Json = dict[str, Any]

_MILLISECONDS_PER_DAY = 86_400_000
_ROLES_BY_LEGACY_NAME = {
    "READER": "roles/bigquery.dataViewer",
    "WRITER": "roles/bigquery.dataEditor",
    "OWNER": "roles/bigquery.dataOwner",
}
_STRING_FIELDS_BY_OPTION = {
    "description": "description",
    "friendly_name": "friendlyName",
    "location": "location",
    "default_rounding_mode": "defaultRoundingMode",
    "storage_billing_model": "storageBillingModel",
}
_DURATION_FIELDS_BY_OPTION = {
    "default_table_expiration_days": "defaultTableExpirationMs",
    "default_partition_expiration_days": "defaultPartitionExpirationMs",
}


def read_dataset(client: Client, project: str, dataset: str) -> Dataset | None:
    """Return the options and unconditional grants of a dataset, or None if it does not exist."""
    with translate_api_errors(f"read the options and grants of {project}.{dataset}"):
        try:
            resource = _send_request(
                client, "GET", DatasetReference(project, dataset).path, {"accessPolicyVersion": 3}
            )
        except NotFound:
            return None
    bindings = frozenset(
        RoleBinding(_ROLES_BY_LEGACY_NAME.get(entry["role"], entry["role"]), normalize_member(member))
        for entry in resource.get("access", ())
        if "condition" not in entry and (member := _format_member(entry))
    )
    return Dataset(dict(_iter_dataset_options(resource)), resource.get("defaultCollation", ""), bindings)


def read_row_access_policies(client: Client, table: QualifiedName) -> list[RowAccessPolicy]:
    """Return the policies of `table`. The grantees of each take a request of their own."""
    dataset_path = DatasetReference(table.project, table.dataset).path
    path = f"{dataset_path}/tables/{quote(table.name, safe='')}/rowAccessPolicies"
    policies, query = [], Json()
    with translate_api_errors(f"read the row access policies of {table}"):
        while True:
            page = _send_request(client, "GET", path, query)
            for resource in page.get("rowAccessPolicies", ()):
                name = resource["rowAccessPolicyReference"]["policyId"]
                iam_policy = _send_request(client, "POST", f"{path}/{name}:getIamPolicy", {})
                members = (member for item in iam_policy.get("bindings", ()) for member in item["members"])
                grantees = frozenset(map(normalize_member, members))
                policies.append(RowAccessPolicy(table, name, resource["filterPredicate"], grantees))
            if not page.get("nextPageToken"):
                return policies
            query = {"pageToken": page["nextPageToken"]}


def _format_member(entry: Json) -> str | None:
    """Return the principal of an access entry as GRANT names it.

    Returns None for an authorized view, routine or dataset, and for the holders of a project's basic roles.
    """
    if email := entry.get("userByEmail"):
        return f"{'serviceAccount' if email.endswith('.gserviceaccount.com') else 'user'}:{email}"
    if email := entry.get("groupByEmail"):
        return f"group:{email}"
    if domain := entry.get("domain"):
        return f"domain:{domain}"
    member = entry.get("iamMember")
    if (group := entry.get("specialGroup", member)) in ("allUsers", "allAuthenticatedUsers"):
        return f"specialGroup:{group}"
    return member


def _iter_dataset_options(resource: Json) -> Iterator[tuple[str, str]]:
    for option, field in _STRING_FIELDS_BY_OPTION.items():
        if value := resource.get(field):
            yield option, quote_string(value)
    for option, field in _DURATION_FIELDS_BY_OPTION.items():
        if milliseconds := int(resource.get(field, 0)):
            yield option, str(milliseconds / _MILLISECONDS_PER_DAY)
    for option, field in ("labels", "labels"), ("tags", "resourceTags"):
        pairs = [
            f"({quote_string(key)}, {quote_string(text)})" for key, text in resource.get(field, {}).items()
        ]
        if pairs:
            yield option, f"[{', '.join(pairs)}]"
    if key_name := resource.get("defaultEncryptionConfiguration", {}).get("kmsKeyName"):
        yield "default_kms_key_name", quote_string(key_name)
    if hours := resource.get("maxTimeTravelHours"):
        yield "max_time_travel_hours", str(hours)
    if resource.get("isCaseInsensitive"):
        yield "is_case_insensitive", "TRUE"


def _send_request(client: Client, method: str, path: str, query: Json) -> Json:
    """Send a read-only request for which the client has no method, and retry transient errors."""
    return dict(RETRY(client._connection.api_request)(method, path, query, timeout=REQUEST_TIMEOUT_SECONDS))
