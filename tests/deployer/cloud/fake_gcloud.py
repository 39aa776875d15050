"""A stateful fake of `gcloud` and `bq` that enforces Google's documented rules for the commands we print."""

import os
import re
import subprocess
from collections import defaultdict

# Each call sends its NUL-terminated arguments to the test process, and reads back an exit code and output.
_SHELL_FUNCTIONS = r"""
call_fake() {
  printf '%%s\0' "$#" "$@" >&%d; read -r code output <&%d
  if [ "$code" = 0 ]; then echo "$output"; else echo "$output" >&2; fi; return "$code"
}
gcloud() { call_fake gcloud "$@"; }
bq() { call_fake bq "$@"; }
sleep() { :; }
"""
_REQUIRED_APIS = {"iam": "iam", "pubsub": "pubsub", "storage": "storage"}


class CommandError(Exception):
    pass


def require(condition, message):
    if not condition:
        raise CommandError(message)


class FakeGcloud:
    """An organization with `projects`. No default project is configured, as on a new workstation."""

    def __init__(self, *projects):
        self.project_numbers = {name: str(100 + index) for index, name in enumerate(projects)}
        self.apis = defaultdict(set)
        self.resources = set(projects)  # Projects, accounts, custom roles, topics, buckets and datasets.
        self.bindings = set()  # (resource, member, role)
        self.providers = {}  # The flags of each workload identity provider.
        self._unpropagated_accounts = set()

    def run_script(self, script):
        """Run `script` in bash, and return the CompletedProcess."""
        (request_reader, request_writer), (response_reader, response_writer) = os.pipe(), os.pipe()
        command = ["bash", "-c", _SHELL_FUNCTIONS % (request_writer, response_reader) + script]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        with subprocess.Popen(command, pass_fds=(request_writer, response_reader), **pipes) as process:
            os.close(request_writer)
            os.close(response_reader)
            with os.fdopen(request_reader) as requests, os.fdopen(response_writer, "w", 1) as responses:

                def read_argument():
                    return "".join(iter(lambda: requests.read(1) or "\0", "\0"))

                while count := read_argument():
                    arguments = [read_argument() for _ in range(int(count))]
                    try:
                        print(0, self._run_command(arguments) or "", file=responses)
                    except CommandError as error:
                        print(1, f"ERROR: {error}", file=responses)
            output = process.communicate()
        return subprocess.CompletedProcess(command, process.returncode, *output)

    def list_roles(self, member):
        """Return the (resource, role) pairs of `member`, without the prefix `roles/`."""
        return {
            (resource, role.removeprefix("roles/"))
            for resource, other, role in self.bindings
            if other.removeprefix("serviceAccount:") == member
        }

    def format_transfer_agent(self, project):
        return f"service-{self.project_numbers[project]}@gcp-sa-bigquerydatatransfer.iam.gserviceaccount.com"

    def check_scheduled_query(self, project, account):
        """Raise CommandError unless a scheduled query in `project` can run as `account`."""
        agent_roles = self.list_roles(self.format_transfer_agent(project))
        require((project, "bigquerydatatransfer.serviceAgent") in agent_roles, "The agent lacks its role.")
        require(account in self.resources, f"{account} does not exist.")
        require(f"@{project}." in account, "Blocked by iam.disableCrossProjectServiceAccountUsage.")
        require((project, "bigquery.jobUser") in self.list_roles(account), "The account cannot start jobs.")

    def _run_command(self, arguments):
        words = [argument for argument in arguments if not argument.startswith("--")]
        flags = dict(argument[2:].partition("=")[::2] for argument in arguments if argument.startswith("--"))
        project = flags.get("project")
        if words[0] == "gcloud" and words[1] in _REQUIRED_APIS and project:
            require(_REQUIRED_APIS[words[1]] in self.apis[project], f"{words[1]} is disabled in {project}.")
        if words[1] in ("iam", "services", "beta"):
            require(project in self.project_numbers, "The required property [project] is not set.")
        match words[1:]:
            case ["services", "enable", *apis]:
                self.apis[project] |= {api.removesuffix(".googleapis.com") for api in apis}
            case ["projects", "describe", name]:
                require(name in self.project_numbers, f"Project {name} not found.")
                return self.project_numbers[name]
            case ["beta", "services", "identity", "create"]:  # Grants the agent no role.
                self.resources.add(self.format_transfer_agent(project))
            case ["iam", "service-accounts", "create", name]:
                self._create_resource(email := f"{name}@{project}.iam.gserviceaccount.com")
                self._unpropagated_accounts.add(email)
            case ["iam", "service-accounts", _, email] if f"@{project}." not in email:
                raise CommandError(f"NOT_FOUND: projects/{project}/serviceAccounts/{email}")
            case ["iam", "roles", verb, name]:
                return self._run_command(["gcloud", "roles", verb, f"projects/{project}/roles/{name}"])
            case ["iam", "workload-identity-pools", "providers", "create-oidc", name]:
                self.providers[name] = flags
            case [*_, "create", name]:
                self._create_resource(name)
            case [*_, "describe" | "show" | "update", name]:
                require(name.replace(":", ".") in self.resources or name in self.resources, "NOT_FOUND")
            case [*_, "add-iam-policy-binding", resource]:
                self._add_binding(resource, flags["member"], flags["role"])
            case ["query", sql]:
                role, dataset, members = re.fullmatch(r"GRANT `(.+)` ON SCHEMA `(.+)` TO (.+)", sql).groups()
                for member in re.findall(r'"(.+?)"', members):
                    self._add_binding(dataset, member, role)
            case _:
                raise CommandError(f"Unknown command: {words}")
        return None

    def _create_resource(self, name):
        require(name not in self.resources, f"ALREADY_EXISTS: {name}")
        self.resources.add(name)

    def _add_binding(self, resource, member, role):
        require(resource in self.resources, f"NOT_FOUND: {resource}")
        require(role.startswith("roles/") or role in self.resources, f"Role {role} does not exist.")
        if (email := member.removeprefix("serviceAccount:")) != member:
            # IAM is eventually consistent: the first use of a new account fails.
            is_visible = email in self.resources - self._unpropagated_accounts
            self._unpropagated_accounts.discard(email)
            require(is_visible, f"Service account {email} does not exist.")
        self.bindings.add((resource, member, role))
