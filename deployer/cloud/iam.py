"""Renders a shell script that creates the service accounts and grants them least-privilege roles."""

import re
import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from data_ocean.config.pipelines import Pipeline
from data_ocean.googlesql.literals import quote_identifier
from deployer.project import Project
from deployer.project.model import collect_dependencies
from deployer.project.references import find_references
from deployer.project.statements import find_target_offsets
from warehouse.bigquery.settings import Settings

_APIS = ("bigquery", "bigquerydatatransfer", "storage", "pubsub", "iam")
_DEPLOYER_ROLE = "dataOceanDeployer"  # Custom: the only predefined role that can schedule is bigquery.admin.
_DEPLOYER_PERMISSIONS = ",".join(
    (
        "bigquery.jobs.list",  # For --trace.
        *("bigquery.transfers.get", "bigquery.transfers.update"),
        *("storage.buckets.create", "storage.buckets.get"),
    )
)
_TRANSFER_AGENT = "service-${project_number}@gcp-sa-bigquerydatatransfer.iam.gserviceaccount.com"
_VIEWER, _EDITOR = "roles/bigquery.dataViewer", "roles/bigquery.dataEditor"
_HEADER = """#!/usr/bin/env bash
# Sets up ENVIRONMENT. Run it as an owner of its projects: before the first `deploy apply`, and again after
# each apply that adds a dataset. It never removes anything.
set -euo pipefail

# IAM is eventually consistent: a new account or role can be unknown for a minute or more.
retry() {
  for delay in 5 10 20 40 60; do
    "$@" >/dev/null && return
    echo "Retrying in $delay seconds." >&2
    sleep "$delay"
  done
  "$@" >/dev/null
}"""


def render_iam_script(project: Project) -> str:
    """Return the idempotent bash script that sets up the environment's APIs, accounts and roles."""
    builder = _ScriptBuilder(project)
    sections = {
        "APIs and accounts": builder.create_accounts(),
        "The deployer creates objects, grants and schedules": builder.grant_deployer_roles(),
        **{
            f"The transfer service of {name} impersonates the scheduler and publishes run results": (
                builder.configure_transfer_service(name)
            )
            for name in builder.projects
        },
        "Loaders write the buckets, and LOAD DATA reads them": builder.create_buckets(),
        "Schedulers run the pipelines, and so does a loader with --run": builder.grant_pipeline_roles(),
    }
    lines = (line for title, commands in sections.items() for line in _format_section(title, commands))
    return "\n".join([_HEADER.replace("ENVIRONMENT", project.environment.name), *lines])


def compute_dataset_roles(project: Project, pipelines: Sequence[Pipeline]) -> dict[tuple[str, str], str]:
    """Return the role that is needed on each (project, dataset) to run `pipelines`."""
    roles = {pipeline.procedure[:2]: _EDITOR for pipeline in pipelines}
    managed_projects = set(project.environment.projects.values())
    procedures = (project.routines[pipeline.procedure] for pipeline in pipelines)
    for source in collect_dependencies(procedures):
        targets = find_target_offsets(source)
        for name, offset, _, _ in find_references(source.sql, source.name.project):
            if name not in source.references:
                continue
            if offset in targets:
                roles[name[:2]] = _EDITOR
            elif (
                source.kind == "procedure" or name.project not in managed_projects
            ):  # Views and functions are authorized.
                roles.setdefault(name[:2], _VIEWER)
    return roles


def _format_command(*arguments: str) -> str:
    return shlex.join(arguments)


def _format_creation(
    group: str, name: str, flags: Sequence[str] = (), create_flags: Sequence[str] = ()
) -> str:
    """Return a command that creates the resource `name` of the gcloud command `group`, unless it exists."""
    short_name = name.partition("@")[0]  # A service account is described by address, but created by name.
    describe = _format_command("gcloud", *group.split(), "describe", name, *flags)
    create = _format_command("gcloud", *group.split(), "create", short_name, *flags, *create_flags)
    return f"{describe} >/dev/null 2>&1 ||\n  {create}"


def _format_binding(group: str, resource: str, email: str, role: str) -> str:
    """Return a command that grants `role` on `resource` to the account `email`, or to `_TRANSFER_AGENT`."""
    flags = [f"--role={role}"]
    if group == "projects":  # Without this flag, gcloud prompts if the project has conditional bindings.
        flags.append("--condition=None")
    elif group == "iam service-accounts" and (project := _find_account_project(resource)):
        flags.append(f"--project={project}")  # gcloud does not derive it from the address.
    command = _format_command("gcloud", *group.split(), "add-iam-policy-binding", resource, *flags)
    # Settings validates `email`, so it has no character that the shell would interpret.
    return f'retry {command} --member="serviceAccount:{email}"'


def _find_account_project(email: str) -> str | None:
    """Return the project of a user-managed service account, or None for a default account."""
    match = re.fullmatch(r".+@(.+)\.iam\.gserviceaccount\.com", email)
    return match[1] if match else None


def _format_section(title: str, commands: Iterable[str]) -> list[str]:
    lines = list(dict.fromkeys(commands))
    return ["", f"# {title}.", *lines] if lines else []


class _ScriptBuilder:
    def __init__(self, project: Project) -> None:
        self.project, self.environment = project, project.environment
        self.settings = Settings(self.environment)
        self.projects = list(dict.fromkeys(self.environment.projects.values()))
        self.deployer = self.settings.get_service_account("deployer")
        self.loader = self.settings.get_service_account("loader")
        self.schedulers = {
            name: self.settings.get_service_account("scheduler", name) for name in self.projects
        }

    def create_accounts(self) -> Iterator[str]:
        accounts = {
            email: project
            for email in (self.deployer, self.loader, *self.schedulers.values())
            if (project := _find_account_project(email))
        }
        apis = defaultdict(list, {name: list(_APIS) for name in self.projects})
        for email, name in accounts.items():
            apis[name] += ["iam", "iamcredentials"]
            if email in (self.deployer, self.loader):  # Some APIs check the caller's project too.
                apis[name] += _APIS
        if self.loader in accounts and any(feed.source == "sheets" for feed in self.project.feeds.values()):
            apis[accounts[self.loader]].append("sheets")
        for name, names in apis.items():
            services = (f"{api}.googleapis.com" for api in dict.fromkeys(names))
            yield _format_command("gcloud", "services", "enable", *services, f"--project={name}")
        for email, name in accounts.items():
            yield _format_creation("iam service-accounts", email, [f"--project={name}"])

    def grant_deployer_roles(self) -> Iterator[str]:
        for name in self.projects:
            yield _format_creation(
                "iam roles", _DEPLOYER_ROLE, [f"--project={name}"], [f"--permissions={_DEPLOYER_PERMISSIONS}"]
            )
            update_flags = f"--project={name}", f"--add-permissions={_DEPLOYER_PERMISSIONS}", "--quiet"
            yield "retry " + _format_command(
                "gcloud", "iam", "roles", "update", _DEPLOYER_ROLE, *update_flags
            )
            custom_role = f"projects/{name}/roles/{_DEPLOYER_ROLE}"
            for role in "roles/bigquery.jobUser", "roles/bigquery.dataOwner", custom_role:
                yield _format_binding("projects", name, self.deployer, role)
            yield _format_binding(
                "iam service-accounts", self.schedulers[name], self.deployer, "roles/iam.serviceAccountUser"
            )
        referenced_datasets = {name[:2] for source in self.project.objects for name in source.references}
        for dataset in sorted(referenced_datasets):
            if dataset[0] not in self.projects:
                yield self.format_dataset_grant(dataset, _VIEWER, [self.deployer])

    def configure_transfer_service(self, name: str) -> Iterator[str]:
        topic, scheduler = self.settings.get_failure_topic(name), self.schedulers[name]
        service = "--service=bigquerydatatransfer.googleapis.com"
        describe = _format_command("gcloud", "projects", "describe", name, "--format=value(projectNumber)")
        yield f"project_number=$({describe})"
        yield _format_command(
            "gcloud", "beta", "services", "identity", "create", service, f"--project={name}"
        )
        # An agent that is created with gcloud does not get its role automatically.
        yield _format_binding("projects", name, _TRANSFER_AGENT, "roles/bigquerydatatransfer.serviceAgent")
        yield _format_creation("pubsub topics", topic)
        yield _format_binding("pubsub topics", topic, self.deployer, "roles/pubsub.admin")
        yield _format_binding("pubsub topics", topic, _TRANSFER_AGENT, "roles/pubsub.publisher")
        if (account_project := _find_account_project(scheduler)) not in (name, None):
            yield _format_binding(
                "iam service-accounts", scheduler, _TRANSFER_AGENT, "roles/iam.serviceAccountTokenCreator"
            )
            yield _format_command(
                "echo",
                f"Scheduled queries in {name} require the policy iam.disableCrossProjectServiceAccountUsage "
                f"to be off in {account_project}. To avoid that, put ${{project}} in scheduler_account.",
            )

    def create_buckets(self) -> Iterator[str]:
        feed_domains = {feed.domain for feed in self.project.feeds.values()}
        for index, (domain, name) in enumerate(self.environment.projects.items()):
            object_roles = {self.deployer: "objectUser"}
            if domain in feed_domains:
                object_roles = {
                    self.schedulers[name]: "objectViewer",
                    self.loader: "objectUser",
                } | object_roles
            elif index > 0:  # `deploy verify` uses the first domain's bucket.
                continue
            uri = f"gs://{self.environment.buckets[domain]}"
            location_flags = f"--project={name}", f"--location={self.environment.location}"
            access_flags = "--uniform-bucket-level-access", "--public-access-prevention"
            yield _format_creation("storage buckets", uri, create_flags=[*location_flags, *access_flags])
            for email, object_role in object_roles.items():
                for role in object_role, "legacyBucketReader":
                    yield _format_binding("storage buckets", uri, email, f"roles/storage.{role}")

    def grant_pipeline_roles(self) -> Iterator[str]:
        pipelines = self.project.pipelines.values()
        grantees: dict[tuple[tuple[str, str], str], list[str]] = defaultdict(list)
        for email in dict.fromkeys((self.loader, *self.schedulers.values())):
            runnable = [
                pipeline
                for pipeline in pipelines
                if email in (self.loader, self.schedulers[pipeline.procedure.project])
            ]
            for pipeline in runnable:
                yield _format_binding("projects", pipeline.procedure.project, email, "roles/bigquery.jobUser")
            for dataset, role in compute_dataset_roles(self.project, runnable).items():
                grantees[dataset, role].append(email)
        for (dataset, role), emails in sorted(grantees.items()):
            yield self.format_dataset_grant(dataset, role, emails)

    def format_dataset_grant(self, dataset: tuple[str, str], role: str, emails: Sequence[str]) -> str:
        members = ", ".join(f'"serviceAccount:{email}"' for email in emails)
        sql = f"GRANT `{role}` ON SCHEMA {quote_identifier('.'.join(dataset))} TO {members}"
        if dataset[0] not in self.projects:
            return f"# Ask the owner of this external dataset to run: {sql}"
        bq = "bq", f"--location={self.environment.location}", f"--project_id={dataset[0]}"
        grant = _format_command(*bq, "query", "--nouse_legacy_sql", sql)
        reminder = _format_command(
            "echo", f"Run this again after `deploy apply` has created {'.'.join(dataset)}."
        )
        show = _format_command(*bq, "show", ":".join(dataset))
        return f"if {show} >/dev/null 2>&1; then\n  retry {grant}\nelse {reminder}; fi"
