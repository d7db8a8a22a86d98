"""The package indexes that pip and uv use on this machine."""

import configparser
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from runner.environment.toolchain import Index
from runner.environment.toolchains.tables import strings, tables, toml_table

_LOGIN = re.compile(r"(?:UV_INDEX|POETRY_HTTP_BASIC)_(\w+_(?:USERNAME|PASSWORD))")


def index() -> Index:
    pip, uv, env = _pip_settings(), _uv_settings(), os.environ
    named = tables(uv, "index")
    default = _remote(
        env.get("UV_DEFAULT_INDEX"),
        env.get("UV_INDEX_URL"),
        env.get("PIP_INDEX_URL"),
        *(_entry(each) for each in named if each.get("default")),
        *strings(uv, "index-url"),
        pip.get("index-url"),
    )[:1]
    extra = _remote(
        env.get("UV_INDEX"),
        env.get("UV_EXTRA_INDEX_URL"),
        *(_entry(each) for each in named if not each.get("default") and not each.get("explicit")),
        *strings(uv, "extra-index-url"),
        pip.get("extra-index-url"),
    )
    links = _remote(env.get("UV_FIND_LINKS", "").replace(",", " "), pip.get("find-links"))
    trusted = f"{env.get('UV_INSECURE_HOST', '')} {pip.get('trusted-host', '')}".split()
    variables = {
        "UV_DEFAULT_INDEX": " ".join(default),
        "UV_INDEX": " ".join(extra),
        "UV_FIND_LINKS": ",".join(links),
        "UV_INSECURE_HOST": " ".join(trusted),
        "PIP_INDEX_URL": _unnamed(default),
        "PIP_EXTRA_INDEX_URL": _unnamed(extra),
        "PIP_FIND_LINKS": " ".join(links),
        "PIP_TRUSTED_HOST": " ".join(trusted),
    }
    logins = {
        f"UV_INDEX_{found[1]}": value for name, value in env.items() if (found := _LOGIN.fullmatch(name))
    }
    return Index({name: value for name, value in variables.items() if value}, logins)


def _entry(entry: Mapping[str, Any]) -> str:
    return f"{entry['name']}={entry.get('url')}" if "name" in entry else str(entry.get("url"))


def _remote(*values: str | None) -> list[str]:
    """A folder of the host's is not there in a sandbox."""
    urls = (url for value in values for url in (value or "").split())
    return list(dict.fromkeys(url for url in urls if re.match(r"(?:[\w.-]+=)?https?://", url)))


def _unnamed(urls: list[str]) -> str:
    return " ".join(re.sub(r"^[\w.-]+=", "", url) for url in urls)


def _config_home() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")


def _pip_settings() -> dict[str, str]:
    user = [Path.home() / ".pip", Path.home() / "Library/Application Support/pip", _config_home() / "pip"]
    files = [folder / "pip.conf" for folder in (Path("/etc/xdg/pip"), Path("/etc"), *user)]
    chosen = os.environ.get("PIP_CONFIG_FILE", "")
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    with suppress(configparser.Error, UnicodeError):
        parser.read([] if chosen == os.devnull else [*files, chosen])
    pairs = [
        pair for section in ("global", "install") if section in parser for pair in parser[section].items()
    ]
    pairs += [(name[4:], value) for name, value in os.environ.items() if name.startswith("PIP_")]
    return {name.lower().replace("_", "-"): value for name, value in pairs}


def _uv_settings() -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for path in ("/etc/uv/uv.toml", os.environ.get("UV_CONFIG_FILE") or _config_home() / "uv/uv.toml"):
        with suppress(OSError):
            settings |= toml_table(Path(path).read_text(errors="replace"))
    return settings
