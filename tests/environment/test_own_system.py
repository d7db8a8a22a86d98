"""The user's own image, Dockerfile and devcontainer, and services."""

from contextlib import closing

import pytest
from docker import from_env

from runner.environment.own_system import own_system
from runner.environment.plan import detect
from runner.environment.spec import system
from runner.errors import InputError
from runner.home import home
from runner.settings import Settings
from sandboxes.engines import choose_engine
from sandboxes.protocol import Recipe, SandboxError, System
from tests.support.repos import write

DEVCONTAINER = """{
  // Comments are allowed.
  "build": {"dockerfile": "Dockerfile", "context": "..", "args": {"A": "1", "B": "${localEnv:HOME}"}},
  "containerEnv": {"MODE": "test", "TOKEN": "${localEnv:TOKEN}", "AT": "${containerWorkspaceFolder}/x"},
  "remoteEnv": {"PATH": "/opt/bin:${containerEnv:PATH}"},
  "initializeCommand": "touch on-the-host", "runArgs": ["--privileged"], "mounts": ["source=/,target=/x"],
  "postCreateCommand": ["echo", "a b"], "onCreateCommand": {"first": "true"},
}"""
TRIVIAL = {"tests": "true"}


@pytest.fixture(scope="module")
def docker():
    return choose_engine("docker", home("sandboxes"), None)


@pytest.fixture
def python_image(bench, docker):
    repo = bench({})
    image = docker.system(system(detect(repo.tree, Settings()), repo.store, repo.tree), print)
    with closing(from_env()) as client:  # BuildKit takes a name, and no id.
        return client.images.get(image).tags[0]


def test_only_the_safe_part_of_a_devcontainer_is_used(bench):
    repo = bench({".devcontainer/devcontainer.json": DEVCONTAINER, ".devcontainer/Dockerfile": "FROM x"})
    own = own_system(repo.tree, Settings(devcontainer=True))
    assert (own.dockerfile, own.context, own.args) == (".devcontainer/Dockerfile", ".", {"A": "1"})
    assert (own.env, own.path) == ({"MODE": "test", "AT": "/workspace/x"}, ("/opt/bin",))
    assert own.setup == ("true", "echo 'a b'")
    assert set(own.ignored) == {"initializeCommand", "runArgs", "mounts", "TOKEN", "B"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{", "not a valid"),
        ("[]", "not a valid"),
        ('{"dockerComposeFile": "x.yml"}', "Compose"),
        ('{"build": {"dockerfile": "Dockerfile", "context": "../.."}}', "not a folder of the repo"),
        ('{"build": {"dockerfile": "/etc/hostname"}}', "not a regular file"),
    ],
)
def test_a_devcontainer_that_cannot_be_used_is_refused(bench, text, message):
    with pytest.raises(InputError, match=message):
        own_system(bench({".devcontainer.json": text, "Dockerfile": ""}).tree, Settings(devcontainer=True))


def test_a_dockerfiles_image_follows_the_files_that_it_copies(bench, python_image):
    repo = bench({"Dockerfile": f"FROM {python_image}\nCOPY data.txt /data.txt\n", "data.txt": "one"})

    def environment():
        return repo.set_up("docker", dockerfile="Dockerfile", checks=TRIVIAL)

    first = environment()
    repo.commit({"other.txt": ""})
    assert environment().key == first.key
    repo.commit({"data.txt": "two"})
    with repo.enter(environment()) as run:
        assert run("cat /data.txt") == "two"


def test_an_images_packages_are_used_but_never_its_copy_of_the_project(bench, python_image):
    site = "$(python3 -c 'import site; print(site.getsitepackages()[0])')"
    dockerfile = f"""
        FROM {python_image}
        RUN mkdir -p /old {site}/in_no_index-1.dist-info && cd {site} && echo /old > old.pth \\
         && echo 'AGE = "old"' > /old/shop.py \\
         && echo 'def main(): import shop; print(shop.AGE)' > in_no_index.py && cd in_no_index-1.dist-info \\
         && printf 'Name: in-no-index\\nVersion: 1\\n' > METADATA \\
         && printf '[console_scripts]\\nage = in_no_index:main\\n' > entry_points.txt
    """
    repo = bench({"Dockerfile": dockerfile, "requirements.txt": "in-no-index", "src/shop.py": 'AGE = "new"'})
    with repo.enter(repo.set_up("docker", dockerfile="Dockerfile", checks=TRIVIAL)) as run:
        assert run("age") == "new"
    with repo.enter(repo.set_up("docker", dockerfile="Dockerfile", checks=TRIVIAL, setup=[])) as run:
        assert run("python3 -c 'import in_no_index as it; it.main()'") == "new"


def test_each_sandbox_gets_a_fresh_postgres(bench, docker, python_image, tmp_path):
    (tmp_path / "Dockerfile").write_text(
        "ARG BASE\nFROM ${BASE}\n"
        "RUN apt-get update && apt-get install -y --no-install-recommends postgresql\n"
        "RUN ln -s /usr/lib/postgresql/*/bin /pg && install -d -o postgres /data\n"
        "USER postgres\nRUN /pg/initdb -A trust /data\n"
    )
    image = docker.system(
        System(base="python:3.12-slim-bookworm", recipes=(Recipe(tmp_path / "Dockerfile"),)), print
    )
    config = f"""
        image = "{image}"
        checks.tests = "python3 test_shop.py | psql -h localhost -U postgres -v ON_ERROR_STOP=1"
        [services.db]
        image = "{image}"
        command = "runuser -u postgres -- /pg/postgres -D /data"
        ready = "pg_isready -h localhost"
    """
    test = "import shop\nprint(shop.SCHEMA, 'select price from item;')"
    repo = bench({"runner.toml": config, "test_shop.py": test, "shop.py": "SCHEMA = 'create table item ();'"})
    # This could not be created in a database that the baseline had used.
    write(repo.path, {"shop.py": "SCHEMA = 'create table item (price int);'"})
    result = repo.runner("verify", "--sandbox=docker")
    assert result["verdict"] == "pass", result["reasons"]


def test_bubblewrap_refuses_an_image_by_name(bench):
    with pytest.raises(SandboxError, match="my-image"):
        bench({}).set_up(image="my-image")
