"""Rewrites an ECMAScript module as a script, because mini-racer cannot load modules.

Declarations are recognized at the start of a line or after `;` or `}`, which also covers minified code.
"""

import json
import re

_STATEMENT_START = r"(?:^|(?<=[;}])|(?<=\*/))[ \t]*"
_IMPORT = re.compile(
    rf"""{_STATEMENT_START}import\b\s*(?:(?P<bindings>[\w$*{{}},\s]+?)\s*from\s*)?(?P<path>"[^"\n]*"|'[^'\n]*')""",
    re.MULTILINE,
)
_EXPORT = re.compile(
    rf"""{_STATEMENT_START}export\b\s*(?:
        (?P<default>default\b\s*)?
        (?=(?:(?:async\s+)?function\b\s*\*?|class\s|const\s|let\s|var\s)\s*(?P<name>(?!extends\b)[\w$]+))
        | (?P<default_expression>default\b)
        | \{{(?P<names>[\w$,\s]*)\}}
    )""",
    re.MULTILINE | re.VERBOSE,
)


def _rewrite_import(match: re.Match[str]) -> str:
    module = f"__udf.importModule({match['path']})"
    statements = [f"{module};"]
    for binding in re.findall(r"\*\s*as\s+[\w$]+|\{[^}]*\}|[\w$]+", match["bindings"] or ""):
        if binding.startswith("*"):
            target = binding.split()[-1]
        elif binding.startswith("{"):
            target = re.sub(r"\s+as\s+", ": ", binding)
        else:
            target = f"{{default: {binding}}}"
        statements.append(f"const {target} = {module};")
    return "".join(statements)


def rewrite_module(uri: str, source: str) -> str:
    """Return a script that registers the module `source` under `uri`, for `__udf.importModule`."""
    local_names: dict[str, str] = {}  # By exported name.

    def rewrite_export(match: re.Match[str]) -> str:
        if match["default_expression"]:
            return "__exports.default ="
        if match["name"]:
            local_names["default" if match["default"] else match["name"]] = match["name"]
        for specifier in (match["names"] or "").split(","):
            if words := specifier.split():
                local_names[words[-1]] = words[0]
        return ""

    body = _EXPORT.sub(rewrite_export, _IMPORT.sub(_rewrite_import, source))
    exports = "".join(f"__exports.{exported} = {local};" for exported, local in local_names.items())
    return f"__udf.defineModule({json.dumps(uri)}, function (__exports) {{'use strict'; {body}\n;{exports}}})"
