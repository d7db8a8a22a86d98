import pytest

from runner.errors import InputError
from runner.settings import load_settings, parse_toml
from tests.support.repos import write


def test_each_source_outranks_the_next(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    names = ["max_turns", "max_cost", "max_time", "action_timeout", "stalled_attempts"]
    write(tmp_path, {"runner/config.toml": "".join(f"{name} = 5\n" for name in names)})
    for name in names[:2]:
        monkeypatch.setenv(f"RUNNER_{name.upper()}", "2")
    task, repo = dict.fromkeys(names[:3], 3), dict.fromkeys(names[:4], 4)
    settings = load_settings({"max_turns": 1}, ("the task", task), ("runner.toml", repo))
    assert [getattr(settings, name) for name in names] == [1, 2, 3, 4, 5]


def test_no_dotenv_is_loaded(tmp_path, monkeypatch):
    write(tmp_path, {".env": "RUNNER_GRANTS=network\n"})
    monkeypatch.chdir(tmp_path)
    assert load_settings({}).grants == ()


@pytest.mark.parametrize(
    "line",
    [
        'grants = ["network"]',
        'Endpoint = "http://127.0.0.1"',
        'runtime = "x"',
        'model = "openai:x"',
        "[mcp.a]",
    ],
)
def test_a_repo_cannot_grant_or_redirect(line):
    with pytest.raises(InputError, match="only you can set"):
        load_settings({}, ("runner.toml", parse_toml(line, "runner.toml")))


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("max_turn = 3", "Did you mean max_turns"),
        ("max_turns = 0", "In runner.toml, max_turns"),
        ("a =", "TOML"),
        ("max_cost = inf", "max_cost"),
        ('checks = {tests = " "}', "checks.tests.command"),
        ('_cli_parse_args = ["--grants", "network"]', "not a setting"),
    ],
)
def test_a_mistake_is_named_with_its_file(line, cause):
    with pytest.raises(InputError, match=cause):
        load_settings({}, ("runner.toml", parse_toml(line, "runner.toml")))


def test_a_check_named_for_a_kind_has_that_kind():
    config = parse_toml(
        '[checks]\nLint = "a"\nunit = "b"\nc = { command = "c", kind = "types" }', "runner.toml"
    )
    checks = load_settings({}, ("runner.toml", config)).checks
    assert [table.named(name).kind for name, table in checks.items()] == ["lint", "tests", "types"]
