"""What only the Docker engine does: images, root in a build, services."""

import json
import subprocess
import sys
import threading
import uuid
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from sandboxes.docker.containers import PID_LABEL
from sandboxes.docker.daemon import Daemon
from sandboxes.engines import choose_engine
from sandboxes.protocol import Recipe, SandboxError, Service, Spec, System

FETCH = "python3 -c \"import socket; socket.create_connection(('localhost', 80))\""
PROFILED = """
RUN mkdir -p /opt/env /root/tools && chmod 700 /root \\
 && printf '#!/bin/sh\\necho $0\\n' | tee /opt/env/by-env /root/tools/by-profile \\
 && chmod +x /opt/env/by-env /root/tools/by-profile \\
 && printf 'echo noise; export PATH=~/tools:$PATH FROM_PROFILE=yes\\n' >>/root/.bashrc
ENV PATH=/opt/env:$PATH
ENTRYPOINT ["false"]
ONBUILD COPY absent /
"""


@pytest.fixture(scope="module")
def engine(cache):
    engine = choose_engine("docker", cache)
    yield engine
    engine.drop_layers()


@pytest.fixture(scope="module")
def root(engine):
    return engine.system(System(), print)


@pytest.fixture(scope="module")
def api():
    with Daemon().patient() as api:
        yield api


@pytest.fixture
def registry():
    """One that has no images."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200 if self.path == "/v2/" else 404)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(b'{"errors": [{"code": "MANIFEST_UNKNOWN", "message": "manifest unknown"}]}')

        do_HEAD = do_GET

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture
def dockerfile(api, root, tmp_path):
    """A repo's own, on a name, since BuildKit takes no image id."""

    def write(steps):
        (tmp_path / "Dockerfile").write_text(f"FROM {api.inspect_image(root)['RepoTags'][0]}\n{steps}\n")
        return System(recipes=(Recipe(tmp_path / "Dockerfile", tmp_path),))

    return write


def recipe(folder, steps):
    (folder / "Dockerfile").write_text(f"ARG BASE\nFROM $BASE\n{steps}")
    return System(recipes=(Recipe(folder / "Dockerfile"),))


def test_tools_are_found_through_env_and_through_the_profile(engine, tmp_path):
    with engine.start(Spec(engine.system(recipe(tmp_path, PROFILED), print))) as sandbox:
        command = "by-env; by-profile; echo $FROM_PROFILE"
        expected = "/opt/env/by-env\n/root/tools/by-profile\nyes\n"
        assert sandbox.run(command, timeout=60).text == expected
        assert sandbox.python(f"import os; _ = os.system({command!r})", timeout=60).text == expected


def test_another_cache_reuses_images(root, tmp_path):
    told = []
    assert choose_engine("docker", tmp_path).system(System(), told.append) == root
    assert not told


def test_an_image_without_python_is_refused(engine, tmp_path):
    with pytest.raises(SandboxError, match=r"no Python 3\.6"):
        engine.system(recipe(tmp_path, "RUN rm -f /usr/bin/python* /usr/local/bin/python*"), print)


def test_a_failed_recipe_gives_the_end_of_its_log(engine, tmp_path):
    with pytest.raises(SandboxError, match="the cause is 42"):
        engine.system(recipe(tmp_path, "RUN echo the cause is $((6 * 7)); exit 1"), print)


def test_the_users_dockerfile_is_built_again_when_its_context_changes(engine, dockerfile, tmp_path):
    system = dockerfile("COPY file /file")
    for content in (b"one", b"two"):
        (tmp_path / "file").write_bytes(content)
        with engine.start(Spec(engine.system(system, print))) as sandbox:
            assert sandbox.read("/file", limit=9) == content


@pytest.mark.parametrize("step", ["RUN <<EOF\necho ran; exit 7\nEOF", "RUN --mount=type=tmpfs,dst=/a exit 7"])
def test_buildkit_syntax_runs_or_is_refused_by_name(engine, dockerfile, step):
    with pytest.raises(SandboxError, match=r"exit (code:|status) 7|needs `docker buildx`"):
        engine.system(dockerfile(step), print)


def test_the_users_dockerfile_is_not_told_the_proxys_password(engine, dockerfile, monkeypatch):
    monkeypatch.setenv("https_proxy", "http://me:hun/ter@2@127.0.0.1:9")
    monkeypatch.setenv("ftp_proxy", "me:hunter2@127.0.0.1:9")
    with pytest.raises(SandboxError, match=r"got http://127\.0\.0\.1:9 127\.0\.0\.1:9"):
        engine.system(dockerfile("RUN echo got $https_proxy $FTP_PROXY; exit 1"), print)


def test_our_recipes_need_no_credential_helper(engine, tmp_path, monkeypatch):
    (tmp_path / "config.json").write_text('{"credsStore": "uninstalled"}')
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    with pytest.raises(SandboxError, match="it ran 42"):
        engine.system(recipe(tmp_path, "RUN echo it ran $((6 * 7)); exit 1"), print)


def test_a_wrong_image_name_gives_the_cause(engine, registry):
    with pytest.raises(SandboxError, match=r"(?s)/wrong.*(manifest unknown|failed to resolve)"):
        engine.system(System(image=f"{registry}/wrong"), print)
    with pytest.raises(SandboxError, match="Not A Name"):
        engine.system(System(image="Not A Name"), print)


def test_a_build_is_root_but_cannot_touch_the_host_or_keep_a_secret(engine, root, api, workspace):
    def build(sandbox):
        for container in api.containers(filters={"ancestor": root}):
            assert "hunter2" not in json.dumps(container)
        assert sandbox.run("echo $SECRET >made && chmod u+s made && echo x >/usr/local/lib/x", timeout=60).ok

    layer = engine.layer(uuid.uuid4().hex, Spec(root, (workspace,), {"SECRET": "hunter2"}), build, print)
    assert not list(workspace.source.iterdir())
    assert "hunter2" not in json.dumps([api.inspect_image(layer), api.history(layer)])
    with engine.start(Spec(layer)) as sandbox:
        assert sandbox.read("/usr/local/lib/x", limit=9) == b"x\n"


def test_a_service_answers_on_localhost_and_dies_with_its_sandbox(engine, root, api, eventually):
    folder = f"/srv/{uuid.uuid4().hex}"
    command = f"sh -c 'mkdir {folder}; echo $WORD >{folder}/a; exec python3 -m http.server -d {folder} 80'"
    service = Service("web", root, FETCH, command, {"WORD": "served"})

    def running():
        return [one for one in api.containers(all=True, trunc=False) if folder in one["Command"]]

    with engine.start(Spec(root, services=(service,))) as sandbox:
        sandbox.run("sleep 900 &", timeout=60)
        code = "import urllib.request; urllib.request.urlopen('http://localhost/a').read()"
        assert sandbox.python(code, timeout=60).text == "b'served\\n'\n"
        assert running()
    eventually(lambda: not running())


def test_a_service_is_outside_its_sandboxs_process_namespace(engine, root, workspace):
    service = Service("idle", root, "true", "sleep 906")
    with engine.start(Spec(root, (workspace,), services=(service,))) as sandbox:
        names = sandbox.run("cat /proc/[0-9]*/comm", timeout=60).text.split()
    assert "python" in names
    assert "sleep" not in names


def test_a_service_dies_with_its_host(root, cache, api, eventually):
    code = """
import os, sys
from pathlib import Path
from sandboxes.engines import choose_engine
from sandboxes.protocol import Service, Spec
spec = Spec(sys.argv[2], services=(Service("idle", sys.argv[2], "true", "sleep 900"),))
with choose_engine("docker", Path(sys.argv[1])).start(spec): print(os.getpid(), flush=True); os._exit(0)
"""
    pid = int(subprocess.check_output([sys.executable, "-c", code, cache, root]))
    eventually(lambda: not api.containers(filters={"label": f"{PID_LABEL}={pid}"}))


def test_a_services_command_with_an_open_quote_is_an_error(engine, root):
    spec = Spec(root, services=(Service("db", root, "true", "sh -c 'sleep"),))
    with pytest.raises(SandboxError, match=r"service db.*quotation"), engine.start(spec):
        pass


def test_a_service_that_exits_gives_its_log(engine, root):
    service = Service("db", root, "false", "sh -c 'echo no password given'")
    with (
        pytest.raises(SandboxError, match=r"(?s)db exited.*no password given"),
        engine.start(Spec(root, services=(service,))),
    ):
        pass


def test_sweep_removes_what_a_dead_process_never_started(engine, root, cache, api):
    code = """
import os, sys, docker
from pathlib import Path
from sandboxes.engines import choose_engine
from sandboxes.protocol import Spec
docker.APIClient.start = lambda self, container: print(container, flush=True) or os._exit(0)
with choose_engine("docker", Path(sys.argv[1])).start(Spec(sys.argv[2])): pass
"""
    stray = subprocess.check_output([sys.executable, "-c", code, cache, root], text=True).strip()
    assert api.containers(all=True, filters={"id": stray})
    with engine.start(Spec(root)) as alive:
        assert engine.sweep() >= 1
        assert alive.run("true", timeout=60).ok
    assert not api.containers(all=True, filters={"id": stray})


def test_an_unknown_runtime_is_refused(cache):
    with pytest.raises(SandboxError, match=r"no runtime unheard-of.*runc"):
        choose_engine(None, cache, "unheard-of")
