"""A gateway's URLs. The proxy imports this module, so it imports nothing that `json` does not."""

from __future__ import annotations

import re

from relay_build.bundle_format.proxy_arguments import GATEWAY_URL_VARIABLE, TOKEN_VARIABLE
from relay_build.core.diagnostics import create_build_error

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from relay_build.bundle_format.documents import ServerEntry

LOOPBACK_HOSTS = ("127.0.0.1", "localhost", "::1")
_ENDPOINT_SUFFIX = r"/agents/[\w-]+/mcp/?$"
# Without the characters that JSON, TOML or a client's variable syntax would interpret.
_BASE_URL = r"(?a)https?://([\w.-]+|\[[\da-fA-F:.]+\])(:\d{1,5})?(/[\w.~%-]+)*"


def parse_gateway_url(text: str) -> str:
    """The base URL. Also accepts an endpoint's URL, which is what `serve` prints."""
    url = re.sub(_ENDPOINT_SUFFIX, "", text.strip()).rstrip("/")
    if not re.fullmatch(_BASE_URL, url):
        message = f"{GATEWAY_URL_VARIABLE} is not of the form http[s]://HOST[:PORT][/PATH]"
        raise create_build_error(message, "for example: http://127.0.0.1:8737")
    return url


def get_compiled_gateway_url(relay_entry: ServerEntry) -> str | None:
    """The base URL in an entry that was built with a [gateway] table."""
    has_token = TOKEN_VARIABLE in relay_entry.get("headers", {}).get("Authorization", "")
    url, suffix_count = re.subn(_ENDPOINT_SUFFIX, "", relay_entry.get("url", ""))
    return url if has_token and suffix_count else None


def get_proxy_bypass_variables(url: str, variables: Mapping[str, str]) -> dict[str, str]:
    """NO_PROXY for a loopback `url`: an HTTP proxy cannot reach it, and would receive its token."""
    from urllib.parse import urlsplit

    host = urlsplit(url).hostname
    has_proxy = any(re.fullmatch(r"(?i)(all|https?)_proxy", name) for name in variables)
    hosts = variables.get("no_proxy") or variables.get("NO_PROXY") or ""
    if not has_proxy or host not in LOOPBACK_HOSTS or hosts == "*":
        return {}
    return dict.fromkeys(["no_proxy", "NO_PROXY"], f"{hosts},{host}".lstrip(","))
