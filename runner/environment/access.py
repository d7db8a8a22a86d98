"""What a sandbox with network is told of the host: its certificates, proxy and package indexes, and the
credentials that the user granted."""

import base64
import netrc
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, unquote

from runner.environment.toolchain import Index
from runner.errors import InputError
from runner.settings import Settings

CERTIFICATES = "/tmp/host-certificates.pem"
_BUNDLE_VARIABLES = (
    *("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "PIP_CERT", "NODE_EXTRA_CA_CERTS"),
    *("GIT_SSL_CAINFO", "CARGO_HTTP_CAINFO", "COMPOSER_CAFILE"),
)
_SYSTEM_BUNDLES = (
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/cert.pem",
)
_PROXIES = [
    case(f"{name}_proxy") for name in ("http", "https", "all", "no") for case in (str.lower, str.upper)
]
_CERTIFICATE = re.compile(rb"-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----")
_LOGIN = re.compile(r"(?<=://)([^/\s]+)@")
_HOST_WITHOUT_LOGIN = re.compile(r"(?<=://)([\w.-]+)(?=(?::\d+)?(?:[/\s]|$))")


@dataclass(frozen=True)
class Access:
    env: Mapping[str, str]
    files: Mapping[str, bytes]
    secrets: tuple[str, ...] = ()
    """Each in every spelling that a tool may print or store."""
    withheld: bool = False
    """The host has credentials that were not granted."""

    def redact(self, text: str) -> str:
        for secret in sorted(self.secrets, key=len, reverse=True):
            text = text.replace(secret, "[secret]")
        return _LOGIN.sub("[secret]@", text)


def public(indexes: Iterable[Index]) -> dict[str, str]:
    """The indexes' variables, without any login."""
    return {name: _LOGIN.sub("", value) for index in indexes for name, value in index.variables.items()}


def access(indexes: Sequence[Index], settings: Settings | None = None) -> Access:
    """With `settings`, it holds what they grant to set-up."""
    proxies = Index({name: _with_scheme(os.environ[name]) for name in _PROXIES if os.environ.get(name)})
    env = public([proxies, *indexes])
    private = {name: value for index in indexes for name, value in index.credentials.items()}
    logins = {name: value for index in (proxies, *indexes) for name, value in index.variables.items()}
    granted = bool(settings and "index-credentials" in settings.grants)
    withheld = not granted and (bool(private) or logins != env)
    secrets = _named_secrets(settings.granted("setup-secret") if settings else ())
    if granted:
        env = {name: _with_netrc(value) for name, value in logins.items()}
        secrets |= private
    hidden = [value for name, value in secrets.items() if not name.upper().endswith("USERNAME")]
    for login in (login for value in (*env.values(), *secrets.values()) for login in _LOGIN.findall(value)):
        hidden += [unquote(login.split(":", 1)[-1]), base64.b64encode(unquote(login).encode()).decode()]
    spellings = {spelling for value in hidden if value for spelling in (value, quote(value, safe=""))}
    files = {CERTIFICATES: bundle} if (bundle := _certificates()) else {}
    trust = dict.fromkeys(_BUNDLE_VARIABLES, CERTIFICATES) if bundle else {}
    return Access(trust | env | secrets, files, tuple(sorted(spellings)), withheld)


def _with_scheme(proxy: str) -> str:
    """Tools take `user:password@host` for an HTTP proxy, and a login is found only in a URL."""
    return f"http://{proxy}" if "@" in proxy and "://" not in proxy else proxy


def _named_secrets(names: Iterable[str]) -> dict[str, str]:
    try:
        return {name: os.environ[name] for name in names}
    except KeyError as error:
        name = error.args[0]
        raise InputError(f"setup-secret:{name} is granted, but the variable {name} is not set.") from None


def _with_netrc(value: str) -> str:
    """pip and uv look up an index's login in the user's netrc file, which no sandbox sees."""
    try:
        hosts = netrc.netrc(os.environ.get("NETRC")).hosts
    except (OSError, netrc.NetrcParseError):
        return value

    def with_login(host: re.Match[str]) -> str:
        user, _, password = hosts.get(host[1], ("", "", ""))
        return f"{quote(user, safe='')}:{quote(password, safe='')}@{host[1]}" if password else host[1]

    return _HOST_WITHOUT_LOGIN.sub(with_login, value)


def _certificates() -> bytes:
    """Only the certificates: a bundle can share its file with a private key."""
    paths = {Path(path) for path in (*map(os.environ.get, _BUNDLE_VARIABLES), *_SYSTEM_BUNDLES) if path}
    found = (block for path in paths if path.is_file() for block in _CERTIFICATE.findall(path.read_bytes()))
    return b"".join(block + b"\n" for block in dict.fromkeys(found))
