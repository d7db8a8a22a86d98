"""Each language, from detection to a verdict."""

import json
import subprocess
import sys

import pytest

from tests.languages.projects import GO, PHP, RUST, TYPESCRIPT
from tests.support.repos import git, make_repo, write


def verify(repo):
    done = subprocess.run(
        [sys.executable, "-m", "runner", "verify", "--json"],
        cwd=repo,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.stdout, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize("project", [TYPESCRIPT, PHP, GO, RUST], ids=lambda project: project.source)
def test_a_fix_passes_despite_an_inherited_failure_and_a_regression_fails(project, tmp_path):
    repo = make_repo(tmp_path / "repo", project.files)

    write(repo, project.edited(("a - ", "a + ")))
    fixed = verify(repo)
    assert fixed["verdict"] == "pass", fixed["reasons"]
    assert [check["status"] for check in fixed["checks"] if check["kind"] == "tests"] == ["inherited"]

    write(repo, project.edited(("a - ", "a + "), ("a * 2", "a * 4")))
    broken = verify(repo)
    assert broken["verdict"] == "fail", broken["reasons"]
    assert "doubles" in " ".join(broken["reasons"]).lower()
    assert git(repo, "status", "--porcelain") == f"M {project.source}"
