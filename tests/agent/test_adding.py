"""`add_dependency` in a whole run, with a real package."""

from runner import api
from runner.host import Host
from runner.run import resume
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
