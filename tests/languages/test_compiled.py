"""Go's and Rust's own tools, really run."""

from tests.languages.projects import GO, RUST


def outcomes(seen):
    return {test: case.outcome for test, case in seen.tests.items()}


def test_go_runs_the_tests_behind_a_panic_and_beside_a_package_that_will_not_compile(run):
    broken = 'package other\nimport "testing"\nfunc TestNew(t *testing.T) { Missing() }'
    seen = run(GO, "go test ./...", GO.files | {"other/other_test.go": broken})

    assert outcomes(seen) == {
        "other/other_test.go": "failed",
        "sums::TestInherited": "failed",
        "sums::TestAdds": "failed",
        "sums::TestDoubles": "passed",
        "sums::TestIsSteady": "passed",
        "sums::TestIsSteady/1": "passed",
        "sums::TestIsSteady/2": "passed",
    }
    wrong = seen.tests["sums::TestAdds"]
    assert (wrong.path, wrong.line, wrong.detail) == ("sums/sums_test.go", 5, "sums_test.go:5: got -1")
    assert "undefined: Missing" in seen.tests["other/other_test.go"].detail


def test_go_vet_gives_findings(run):
    files = GO.files | {"sums/more.go": "package sums\nfunc Same(a int) { a = a }"}
    seen = run(GO, "go vet ./...", files, kind="lint")

    assert [(it.path, it.line) for it in seen.findings] == [("sums/more.go", 2)]


def test_cargo_runs_the_tests_beside_a_file_that_will_not_compile_or_that_exits(run):
    documented = "/// ```\n/// assert_eq!(sums::one(), 1);\n/// ```\npub fn one() -> i32 { 1 }\nmod inner;"
    files = RUST.files | {
        "src/lib.rs": RUST.files["src/lib.rs"] + documented,
        "src/inner.rs": "#[test] #[ignore] fn later() {}",
        "tests/new.rs": "#[test] fn new() { sums::missing(); }",
        "tests/quits.rs": "#[test] fn quits() { std::process::exit(0) }",
    }
    seen = run(RUST, "cargo test", files)

    wanted = {
        "src/lib.rs::doc one": "passed",
        "src/lib.rs::inner::later": "skipped",
        "tests/new.rs": "failed",
        "tests/quits.rs": "failed",
        "tests/sums.rs::adds": "failed",
        "tests/sums.rs::doubles": "passed",
    }
    assert outcomes(seen).items() >= wanted.items()
    assert seen.tests["src/lib.rs::inner::later"].path == "src/inner.rs"
    assert "left: -1" in seen.tests["tests/sums.rs::adds"].detail


def test_clippy_gives_each_finding_once(run):
    seen = run(RUST, "cargo clippy --all-targets", RUST.files, kind="lint")

    assert [(it.path, it.line, it.rule) for it in seen.findings] == [
        ("src/lib.rs", 3, "clippy::needless_return")
    ]
