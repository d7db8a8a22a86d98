"""The host's index and the secrets that set-up may use."""

import base64
import io
import os
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from runner.environment.access import access
from runner.environment.toolchains.python.index import index
from runner.errors import InputError, RunError
from runner.settings import Settings
from tests.support.repos import write

PASSWORD = "made-up/for-this-test"
IN_URL = "tester:made-up%2Ffor-this-test"
WHEEL = "in_house-1-py3-none-any.whl"
TRIVIAL = {"tests": "true"}


def wheel():
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        archive.writestr("in_house.py", "print('private')")
        archive.writestr(
            "in_house-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: in-house\nVersion: 1\n"
        )
        archive.writestr("in_house-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        archive.writestr("in_house-1.dist-info/RECORD", "")
    return data.getvalue()


class Index(BaseHTTPRequestHandler):
    def do_GET(self):
        allowed = (
            self.headers["Authorization"]
            == "Basic " + base64.b64encode(f"tester:{PASSWORD}".encode()).decode()
        )
        body = wheel() if self.path.endswith(".whl") else f'<a href="/{WHEEL}">{WHEEL}</a>'.encode()
        self.send_response(200 if allowed else 401)
        self.send_header("Content-Type", "text/html")
        self.send_header("Content-Length", str(len(body) * allowed))
        self.end_headers()
        self.wfile.write(body * (allowed and self.command == "GET"))

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def no_host_index(monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith(("UV_", "PIP_", "POETRY_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))


@pytest.fixture
def address():
    with ThreadingHTTPServer(("127.0.0.1", 0), Index) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize("engine", ["docker", "bubblewrap"])
def test_a_protected_index_needs_the_grant_and_leaves_no_password(bench, monkeypatch, address, engine):
    monkeypatch.setenv("PIP_INDEX_URL", f"http://{IN_URL}@{address}/simple")
    repo = bench({"requirements.txt": "in-house"})
    with pytest.raises(RunError, match="grant index-credentials") as raised:
        repo.set_up(engine, checks=TRIVIAL)
    assert "made-up" not in str(raised.value)

    with repo.enter(repo.set_up(engine, checks=TRIVIAL, grants=["index-credentials"])) as run:
        assert run("python -c 'import in_house'") == "private"
        assert "made-up" not in run("env; grep -rs made-up /deps /tmp || true")


def test_no_record_or_cache_holds_the_password(bench, monkeypatch, address, tmp_path):
    monkeypatch.setenv("PIP_INDEX_URL", f"http://{IN_URL}@{address}/simple")
    monkeypatch.setenv("RUNNER_HOME", str(tmp_path / "home"))
    repo = bench({"requirements.txt": "in-house", "runner.toml": '[checks]\ntests = "python -m in_house"'})
    write(repo.path, {"README.md": "A change."})
    result = repo.runner("verify", "--sandbox=bubblewrap", "--evidence=none", "--grant=index-credentials")
    assert result["verdict"] == "pass", result["reasons"]
    files = (path for path in (tmp_path / "home").rglob("*") if path.is_file())
    assert not [path for path in files if b"for-this-test" in path.read_bytes()]


def test_a_named_secret_reaches_set_up_and_nothing_after(bench, monkeypatch, address):
    monkeypatch.setenv("LOGIN", IN_URL)
    repo = bench({"requirements.txt": f"--index-url http://${{LOGIN}}@{address}/simple\nin-house"})
    with repo.enter(repo.set_up(checks=TRIVIAL, grants=["setup-secret:LOGIN"])) as run:
        assert run("python -c 'import in_house'; echo $LOGIN") == "private"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("echo $TOKEN; false", r"\[secret\]"),
        ("echo $TOKEN > /deps/rc; ln -s /bin/false /deps/bin/find", "secret to /deps/rc"),
        ("echo $TOKEN > /deps/rc; chmod 0 /deps/rc", "could not be searched.*/deps/rc"),
    ],
)
def test_a_secret_stays_out_of_errors_and_layers(bench, monkeypatch, line, message):
    monkeypatch.setenv("TOKEN", PASSWORD)
    with pytest.raises(RunError, match=message) as raised:
        bench({}).set_up(
            setup=["mkdir /deps/bin", line],
            env={"PATH": "/deps/bin:/usr/bin:/bin"},
            grants=["setup-secret:TOKEN"],
        )
    assert PASSWORD not in str(raised.value)


def test_a_granted_secret_must_be_set():
    with pytest.raises(InputError, match="NOT_SET"):
        access([], Settings(grants=["setup-secret:NOT_SET"]))


@pytest.mark.parametrize("scheme", ["http://", ""])
def test_the_hosts_folders_are_dropped_and_its_logins_wait_for_the_grant(monkeypatch, tmp_path, scheme):
    (tmp_path / "pip.conf").write_text(
        "[global]\nextra-index-url = file:///a http://extra.test/b\nfind-links = /c"
    )
    (tmp_path / "netrc").write_text(
        "machine extra.test login me password word\nmachine other.test password no"
    )
    monkeypatch.setenv("PIP_CONFIG_FILE", str(tmp_path / "pip.conf"))
    monkeypatch.setenv("HTTPS_PROXY", f"{scheme}me:word@proxy.test:1")

    def chosen(settings):
        env = access([index()], settings).env
        return env["UV_INDEX"], env["HTTPS_PROXY"], env.get("UV_FIND_LINKS")

    assert chosen(Settings()) == ("http://extra.test/b", "http://proxy.test:1", None)
    granted = chosen(Settings(grants=["index-credentials"]))
    assert granted == ("http://me:word@extra.test/b", "http://me:word@proxy.test:1", None)
