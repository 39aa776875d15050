"""The grammar of GRANT, REVOKE and row access policies."""

from data_ocean.access import RoleBinding, RowAccessPolicy, normalize_member
from data_ocean.catalog import QualifiedName
from data_ocean.googlesql import ddl
from data_ocean.googlesql.parser.columns import ColumnParser


class AccessParser(ColumnParser):
    def parse_object_name(self, kind: str) -> QualifiedName:
        path = self.parse_path()
        return ddl.qualify_name((*path, "") if kind == "SCHEMA" else path, self.default_project)

    def parse_grant(self) -> ddl.Grant | ddl.UnsupportedDdl:
        verb = self.expect_any("GRANT", "REVOKE")
        roles = self.parse_comma_separated(self.parse_name)
        self.expect("ON")
        if not self.accept("SCHEMA"):
            return ddl.UnsupportedDdl(f"{verb} on anything but a SCHEMA")
        dataset = self.parse_object_name("SCHEMA")
        self.expect("TO" if verb == "GRANT" else "FROM")
        members = self._parse_members()
        bindings = frozenset(RoleBinding(role, member) for role in roles for member in members)
        return ddl.Grant(dataset, bindings, is_revoke=verb == "REVOKE")

    def parse_policy_statement(self, header: ddl.StatementHeader) -> ddl.CreatePolicy | ddl.DropPolicy:
        """Parse the rest of CREATE or DROP ROW ACCESS POLICY, or of DROP ALL ROW ACCESS POLICIES."""
        is_all = header.object_kind.startswith("ALL")
        if header.verb == "ALTER" or header.temporary or (is_all and header.verb != "DROP"):
            raise self.make_error(f"BigQuery has no such {header.verb} {header.object_kind}")
        name = "" if is_all else self.parse_name()
        self.expect("ON")
        table = self.parse_object_name("TABLE")
        if header.verb == "DROP":
            return ddl.DropPolicy(table, name or None, header.is_conditional)
        grantees = self.parse_parenthesized(self._parse_members) if self.accept("GRANT", "TO") else ()
        self.expect("FILTER", "USING")
        predicate = self.parse_parenthesized(self.skip_expression)
        policy = RowAccessPolicy(table, name, predicate.text, frozenset(grantees))
        return ddl.CreatePolicy(policy, header.replace, header.is_conditional, predicate)

    def _parse_members(self) -> list[str]:
        return list(map(normalize_member, self.parse_comma_separated(self.parse_string)))
