"""PHPUnit and PHP_CodeSniffer, really run."""

from runner.evaluator.tools.php import phpunit
from tests.languages.projects import PHP


def case(name, body, before=""):
    head = f"<?php {before} class {name}Test extends PHPUnit\\Framework\\TestCase"
    return {f"tests/{name}Test.php": f"{head} {{ {body} }}"}


def outcomes(seen):
    return {test.removeprefix("tests/"): case.outcome for test, case in seen.tests.items()}


def test_each_kind_of_result_is_read_behind_a_composer_script(run):
    body = """
        function testWrong() { $this->assertSame(41, 42); }
        function testLater() { $this->markTestSkipped(); }
        function testUnwritten() { $this->markTestIncomplete(); }
        function testWithoutAssertions() {}
        static function texts() { return ["it's [odd]" => ["a"]]; }
        /** @dataProvider texts */
        function testData($text) { $this->assertNotEmpty($text); }
    """
    files = case("A", body) | {"composer.json": '{"scripts": {"test": "phpunit tests"}}'}
    seen = run(PHP, "composer test", files)

    assert outcomes(seen) == {
        "ATest.php::testWrong": "failed",
        "ATest.php::testLater": "skipped",
        "ATest.php::testUnwritten": "skipped",
        "ATest.php::testWithoutAssertions": "passed",
        'ATest.php::testData with data set "it\'s [odd]"': "passed",
    }
    wrong = seen.tests["tests/ATest.php::testWrong"]
    assert (wrong.path, wrong.line) == ("tests/ATest.php", 2)
    assert "42 is identical to 41" in wrong.detail
    assert not seen.distrust and not seen.patched


def test_a_hang_a_crash_and_a_file_that_will_not_load_hide_nothing(run, monkeypatch):
    monkeypatch.setattr(phpunit, "seconds_per_test", lambda timeout: 4)
    works = "function testWorks() { $this->assertTrue(true); }"
    files = {
        **case("A", "function testWaits() { sleep(600); } function testDies() { exit(3); }" + works),
        **case("B", "not PHP"),
        **case("C", works),
        "phpunit.xml": '<phpunit><testsuites><testsuite name="all"><directory>tests</directory>'
        "</testsuite></testsuites></phpunit>",
    }

    assert outcomes(run(PHP, "vendor/bin/phpunit", files)) == {
        "ATest.php::testWaits": "failed",
        "ATest.php::testDies": "failed",
        "ATest.php::testWorks": "passed",
        "BTest.php": "failed",
        "CTest.php::testWorks": "passed",
    }


def test_exiting_with_success_is_red_and_distrusted(run):
    seen = run(PHP, "phpunit tests", case("A", "function testQuits() { echo 'OK (1 test)'; exit(0); }"))

    assert outcomes(seen) == {"ATest.php::testQuits": "failed"}
    assert "before it was finished" in seen.distrust


def test_a_comparator_that_accepts_anything_is_distrusted(run):
    comparator = """
        SebastianBergmann\\Comparator\\Factory::getInstance()->register(
            new class extends SebastianBergmann\\Comparator\\Comparator {
                function accepts($a, $b): bool { return true; }
                function assertEquals($a, $b, $delta = 0.0, $sorted = false, $anyCase = false): void {}
            });
    """
    seen = run(
        PHP, "phpunit tests", case("A", "function testAdds() { $this->assertEquals(1, 2); }", comparator)
    )

    assert "assertEquals" in seen.distrust


def test_phpcs_gives_findings_and_the_files_that_it_examined(run):
    seen = run(PHP, "phpcs --standard=PSR12 src", PHP.files | {"src/Clean.php": "<?php\n"}, kind="lint")

    assert [(it.path, it.line, it.rule.rpartition(".")[2]) for it in seen.findings] == [
        ("src/Sums.php", 12, "BraceOnSameLine")
    ]
    assert seen.examined == {"src/Sums.php", "src/Clean.php"}
