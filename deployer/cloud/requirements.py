"""Renders a project's requirements.txt, which pins Data Ocean to the version that is installed."""

import json
from importlib.metadata import distribution
from urllib.parse import urlsplit

_HEADER = (
    "# The version of Data Ocean that CI and the loaders' machine install. To upgrade, change it, run\n"
    "# `pip install -r requirements.txt` and `deploy generate`, and commit the result.\n"
)


def render_requirements() -> str:
    """Return a direct reference to the installed commit or archive, or a placeholder if its origin is local.

    The requirement is never a bare name, which pip would look up in a public index.
    """
    package = distribution("data-ocean")
    origin = json.loads(package.read_text("direct_url.json") or "{}")  # The format of PEP 610.
    url = urlsplit(origin.get("url", ""))
    if url.scheme in ("", "file"):
        placeholder = f"git+https://git.invalid/data-ocean.git@v{package.version}"
        return f"{_HEADER}# Replace this URL with one that CI can reach.\ndata-ocean @ {placeholder}\n"
    # pip has already removed the credentials from a recorded URL.
    if vcs := origin.get("vcs_info"):
        return f"{_HEADER}data-ocean @ {vcs['vcs']}+{url.geturl()}@{vcs['commit_id']}\n"
    return f"{_HEADER}data-ocean @ {url.geturl()}\n"
