import pytest

from runner.record.judgement import CheckResult, Evidence, Judgement, Mutant, Reason, Strength
from tests.review.runs import HOSTILE, SOURCE, Play, make_run
from tests.support.repos import make_repo


@pytest.fixture
def repo(tmp_path, monkeypatch):
    """With a home that holds no other test's runs."""
    monkeypatch.setenv("RUNNER_HOME", str(tmp_path / "home"))
    return make_repo(
        tmp_path / "shop", {"shop.py": SOURCE, "notes.txt": "notes\n", ".gitignore": "*.local\n"}
    )


@pytest.fixture
def hostile_run(repo):
    """Every text that a user, a repo or a model controls is an attack."""
    path = HOSTILE.replace("/", "") + "\n::error::x.py"
    check = CheckResult(
        name=HOSTILE, kind="tests", status="fail", command=HOSTILE, base=HOSTILE, broken=(HOSTILE,)
    )
    judgement = Judgement(
        verdict="fail",
        reasons=(Reason(verdict="fail", text=HOSTILE, path=path, line=1, detail=HOSTILE),),
        checks=(check,),
        evidence=(Evidence(name=HOSTILE, author="candidate"),),
        shown=(HOSTILE,),
    )
    mutant = Mutant(path=path, line=1, before=HOSTILE, after=HOSTILE)
    text = f"{HOSTILE}\n::error::{HOSTILE}\r"
    play = Play(text, text, {path: text}, failed=True, words=text, judgement=judgement, claim=text)
    strength = Strength(untested={path: (1,)}, survivors=(mutant,), mutants=1)
    return make_run(repo, play, title=HOSTILE, strength=strength)
