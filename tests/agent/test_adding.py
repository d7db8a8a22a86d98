"""`add_dependency` in a whole run, with a real package."""

from runner import api
from runner.host import Host
from runner.record.events import Notice
from runner.request import Request
from runner.run import resume, run
from runner.task.reading import read_task
from tests.support.repos import make_repo
from tests.support.runs import outputs, replay_task

FILES = {
    "requirements.txt": "",
    "links.py": "def escape(text): return text\n",
    "runner.toml": """
        [checks]
        tests = '''python -c "import links; assert links.escape('a b') == 'a%20b'" '''
    """,
}
USE = "open('links.py', 'w').write('from mdurl import encode as escape\\n')"
DECLARE = "open('requirements.txt', 'w').write('mdurl\\n')"


def test_an_added_package_serves_the_agent_and_the_verdict_and_is_there_after_a_stop(tmp_path):
    turns = [
        "add_dependency('--index-url=x'); add_dependency('mdurl==99')",
        f"{USE}; add_dependency('mdurl')",
        "import links; print(links.escape('a b')); submit()",
        f"{DECLARE}; import mdurl; submit()",
    ]
    task, repo = replay_task(tmp_path / "task", *turns), make_repo(tmp_path / "repo", FILES)
    result = api.run(task, repo=repo, model="replay", max_turns=3, gates={"add_dependency": "allow"})
    refused, added, used = outputs(result)
    assert refused.count("could not be installed") == 2
    assert "mdurl is installed" in added
    assert used.startswith("a%20b")
    assert (result.verdict, [file.path for file in result.files]) == ("review", ["links.py"])
    assert "does not declare" in result.reasons[0]
    assert "Added to the environment, as the user allowed: mdurl." in result.shown

    result = resume(result.run_dir, "Declare it.", {}, Host())
    assert outputs(result)[3] == "[submitted]"
    assert result.verdict == "review"
    assert ["requirements.txt" in reason for reason in result.reasons] == [True]


def test_an_interrupt_ends_the_set_up_that_adding_started_and_the_work_is_kept(tmp_path):
    # Only the second set-up hangs: what it must add is in the toolchain's order.
    config = f"setup = ['! grep -q mdurl /deps/python/*.json || sleep 600']\n{FILES['runner.toml']}"
    repo = make_repo(tmp_path / "repo", FILES | {"runner.toml": config})
    task = replay_task(tmp_path / "task", f"{USE}; add_dependency('mdurl')")
    installs = []

    def listen(event):
        if isinstance(event, Notice) and event.text.startswith("Installing"):
            installs.append(event)
            if len(installs) == 2:
                host.stop.set()

    host = Host(listen)
    flags = {"model": "replay", "sandbox": "bubblewrap", "gates": {"add_dependency": "allow"}}
    result = run(Request(task=read_task(str(task)), repo=repo, flags=flags), host)
    assert (result.stop, [file.path for file in result.files]) == ("interrupted", ["links.py"])
