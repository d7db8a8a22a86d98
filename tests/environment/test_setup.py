"""Set-up and prepare, in real sandboxes."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from runner.environment.plan import detect
from runner.environment.spec import system
from runner.errors import InputError
from runner.settings import Settings
from runner.workspace.repo import Repo
from runner.workspace.store import Store
from tests.support.repos import git, write

TRIVIAL = {"tests": "true"}
MANIFEST = """
[build-system]
requires = ["flit_core"]
build-backend = "flit_core.buildapi"
[project]
name = "six"
dynamic = ["version", "description"]
dependencies = ["python-dateutil"]
scripts = {greet = "six:greet"}
[dependency-groups]
dev = ["idna<1,>3", "iniconfig"]
"""
CODE = '"""A project that its own dependency needs."""\n__version__ = "99"\ndef greet(): print("hello")\n'
VERSION = "python -c 'from importlib.metadata import version; print(version(\"%s\"))'"


@pytest.mark.parametrize("engine", ["docker", "bubblewrap"])
def test_one_set_up_serves_every_commit_and_shows_each_its_own_code(bench, engine):
    repo = bench({"pyproject.toml": MANIFEST, "src/six.py": CODE})
    first = repo.set_up(engine, checks=TRIVIAL)
    assert "Could not be installed, and left out: idna<1,>3." in repo.told

    repo.commit({"src/six.py": CODE.replace("hello", "later")})
    environment = repo.set_up(engine, checks=TRIVIAL)
    assert not repo.installed
    assert environment.key == first.key
    with repo.enter(environment) as run:
        assert run.prepared.text == ""  # No build backend ran.
        assert (run("greet"), run(VERSION % "six")) == ("later", "99")
        assert run("find /deps -name 'six.py'; grep -rl hello /deps/venv/bin || true") == ""
        assert run("ls /deps/venv/lib/*/site-packages/iniconfig/__pycache__")
        assert run("greet && sed -i s/later/newer/ src/six.py && greet") == "later\nnewer"

    bumped = repo.changed({"src/six.py": CODE.replace("99", "100")})
    with repo.enter(environment, bumped) as run:
        assert run(VERSION % "six") == "100"
        run.files.settle()
        assert run.files.snapshot() == bumped.id
    with repo.enter(environment, repo.changed({"pyproject.toml": "["})) as run:
        assert not run.prepared.ok

    needier = repo.changed({"pyproject.toml": MANIFEST.replace('"python-dateutil"', '"mdurl"')})
    assert environment.changed_dependencies(bumped) == ()
    assert environment.changed_dependencies(needier) == ("pyproject.toml",)


def test_an_extension_is_rebuilt_and_the_version_comes_from_the_tag(bench):
    source = """
        #include <Python.h>
        static PyModuleDef module = {PyModuleDef_HEAD_INIT, "fast", "one", -1};
        PyMODINIT_FUNC PyInit_fast(void) { return PyModule_Create(&module); }
    """
    script = """
        from setuptools import Extension, setup
        setup(name="fast", py_modules=["made"], ext_modules=[Extension("fast", ["fast.c"])],
              use_scm_version={"write_to": "made.py"}, setup_requires=["setuptools_scm"])
    """
    repo = bench({"setup.py": script, "fast.c": source})
    git(repo.path, "tag", "v3.1")
    environment = repo.set_up(checks=TRIVIAL)
    show = "python -c 'import fast, made; print(fast.__doc__, made.version)'"
    with repo.enter(environment) as run:
        assert run(show) == "one 3.1"
    with repo.enter(environment, repo.changed({"fast.c": source.replace("one", "two")})) as run:
        assert run(show).startswith("two 3.")

    git(repo.path, "tag", "--delete", "v3.1")
    git(repo.path, "tag", "v3.2")
    with Store(repo.path.parent / "later", Repo.find(repo.path)) as repo.store:
        retagged = repo.set_up(checks=TRIVIAL)
        with repo.enter(retagged) as run:
            assert run(show) == "one 3.2"
    assert retagged.key != environment.key


def test_a_python_repo_needs_no_second_image_for_its_makefile(bench):
    repo = bench({"requirements.txt": "", "Makefile": "test:\n\ttrue\n"})
    recipes = system(detect(repo.tree, Settings()), repo.store, repo.tree).recipes
    assert [recipe.dockerfile.name for recipe in recipes] == ["python.Dockerfile"]


def test_the_users_own_lines_install_into_the_environment_and_leave_no_copy_of_the_project(bench):
    repo = bench({"pyproject.toml": MANIFEST.replace('"python-dateutil"', ""), "src/six.py": CODE})
    lines = {"setup": ["pip install --no-compile mdurl ."], "prepare": ["pip install -e ."]}
    environment = repo.set_up(checks=TRIVIAL, **lines)
    with repo.enter(environment, repo.changed({"src/six.py": CODE.replace("hello", "mine")})) as run:
        assert run.prepared.ok, run.prepared.text
        assert run("python -c 'import mdurl' && greet") == "mine"


def test_adding_a_package_and_setting_up_a_candidate_leave_the_first_environment_alone(bench):
    repo = bench({"requirements.txt": "mdurl==0.1.1"})
    environment = repo.set_up(checks=TRIVIAL)
    candidate = environment.of(repo.changed({"requirements.txt": "mdurl==0.1.2"}))
    for each, expected in [
        (environment.adding("idna==3.7"), "idna==3.7\nmdurl==0.1.1"),
        (candidate, "mdurl==0.1.2"),
        (environment, "mdurl==0.1.1"),
    ]:
        with repo.enter(each) as run:
            assert run("pip freeze -q") == expected


def test_nothing_can_be_added_where_set_up_is_off(bench):
    with pytest.raises(InputError, match="`setup` is empty"):
        bench({"requirements.txt": ""}).set_up(setup=[]).adding("mdurl")


def test_packages_whose_pins_conflict_each_get_their_own(bench):
    test = "import mdurl\ndef test_pin(): assert mdurl.__version__ == '0.1.%d'"
    files = {f"p{n}/requirements.txt": f"mdurl==0.1.{n}" for n in (1, 2)}
    repo = bench(files | {f"p{n}/test_pin.py": test % n for n in (1, 2)})
    environment = repo.set_up()
    with repo.enter(environment) as run:
        passed = [run(f"cd {check.folder} && {check.command}") for check in environment.plan.checks]
    assert ["1 passed" in text for text in passed] == [True, True]


def test_concurrent_runs_install_once(bench):
    repos = [bench({"README.md": ""}) for _ in range(3)]
    with ThreadPoolExecutor() as pool:
        keys = set(pool.map(lambda repo: repo.set_up(setup=["sleep 0.3; date +%N > /deps/at"]).key, repos))
    assert (len(keys), sum(repo.installed for repo in repos)) == (1, 1)


def test_a_failed_set_up_gives_the_command_its_log_and_the_way_forward(bench):
    result = bench({"requirements.txt": "mdurl==99"}).runner(
        "run", "Fix it", "--model=noop", "--sandbox=bubblewrap"
    )
    assert (result["verdict"], result["turns"], result["branch"]) == ("error", 0, None)
    for part in ("uv pip install mdurl==99", "No solution found", "runner.toml", "setup = ["):
        assert part in "\n".join(result["reasons"])


def test_a_granted_file_is_there_and_in_no_snapshot(bench):
    repo = bench({"README.md": "", "__pycache__/a.cpython-311.pyc": b"stale"})
    write(repo.path, {"conf/.env": "A=1"})
    environment = repo.set_up(grants=["file:conf/.env"], env={"MODE": "test"})
    assert not repo.told
    with repo.enter(environment) as run:
        assert run("cat conf/.env; echo $MODE; ls") == "A=1test\nREADME.md\nconf"
        run.files.settle()
        assert run.files.snapshot() == repo.tree.id
    write(repo.path, {"conf/.env": "A=2"})
    assert repo.set_up(grants=["file:conf/.env"], env={"MODE": "test"}).key != environment.key
    write(repo.path.parent, {"outside": "A=3"})
    (repo.path / "link").symlink_to("../outside")
    for name in ("missing", "../outside", str(repo.path.parent / "outside"), "link", ".git/config"):
        with pytest.raises(InputError, match=name.rpartition("/")[2]):
            repo.set_up(grants=[f"file:{name}"])
