import pytest

from runner.acceptance.consulting import Unusable
from runner.acceptance.examples import checkable, read_tests

EXAMPLES = ["`refund(10, 3)` -> `3.33`"]


@pytest.mark.parametrize(
    "source",
    [
        "def test_a():\n    assert refund(10, 3) == pytest.approx(3.33)\n",
        "def test_a():\n    got = shop.refund(Decimal('10'),3)\n    assert got == Decimal('3.33')\n",
        "@mark.parametrize('a,b,c', [(1, 1, 1), (10, 3, 3.33)])\n"
        "def test_a(a, b, c):\n    assert refund(a, b) == c",
        "it('rounds', () => {\n  expect(refund(10, 3)).toBe(3.33);\n});",
        "public function testA(): void\n{\n    $this->assertSame(3.33, refund(10, 3));\n}",
    ],
)
def test_an_example_is_found_in_any_usual_form(source):
    assert [test.examples for test in read_tests(source, EXAMPLES, [])] == [tuple(EXAMPLES)]


@pytest.mark.parametrize(
    ("source", "why"),
    [
        ("def test_a():\n    assert refund(10, 3) == 3.34\n", "no test holds the example"),
        ("def test_a():\n    # refund(10, 3) == 3.33\n    assert refund(9, 3) == 3\n", "no test holds"),
        ("def test_a():\n    assert other(10, 3) == 3.33\n", "no test holds"),
        ("def test_a():\n    refund(10, 3) == 3.33  # assert\n", "asserts nothing"),
        ("def test_a():\n    refund(10, 3) == 3.33\n    assert True\n", "asserts nothing"),
        ("def test_a():\n    expected = 3.33\n    print('assert', refund(10, 3))\n", "asserts nothing"),
        ("x = 1\n", "no test"),
    ],
)
def test_a_file_that_proves_less_is_refused(source, why):
    with pytest.raises(Unusable, match=why):
        read_tests(source, EXAMPLES, [])


def test_each_property_needs_a_property_test():
    with pytest.raises(Unusable, match="property test"):
        read_tests("def test_a():\n    assert f(1) == 1\n", [], ["It never grows."])


@pytest.mark.parametrize(
    "source",
    [
        "CASES = [(10, 3, 3.33)]\n@pytest.mark.parametrize('a,b,c', CASES)\n"
        "def test_a(a, b, c):\n    assert refund(a, b) == c",
        "it.each([\n  [10, 3, 3.33],\n])('rounds', (a, b, c) => {\n  expect(refund(a, b)).toBe(c);\n});",
        "#[Test]\npublic function rounds(): void\n{\n    self::assertSame(3.33, refund(10, 3));\n}",
        "/** @test */\npublic function rounds()\n{\n    self::assertSame(3.33, refund(10, 3));\n}",
        "static function cases() { return [[10, 3, 3.33]]; }\n#[DataProvider('cases')]\n"
        "public function testA($a, $b, $c) { self::assertSame($c, refund($a, $b)); }",
        "def test_a(self):\n    self.assertEqual(3.33, refund(10, 3))\n"
        "def test_b(self):\n    self.assertEqual(1, refund(1, 1))",
    ],
)
def test_tables_attributes_and_expected_values_first_are_accepted(source):
    assert [held for test in read_tests(source, EXAMPLES, []) for held in test.examples] == EXAMPLES


@pytest.mark.parametrize(
    "example", ["`f(10)` -> 3.33", "`f(10)` returns 3.33", "`f(10) == 3.33`", "f(10) → 3.33"]
)
def test_the_expected_value_is_held_however_the_example_is_typed(example):
    assert read_tests("def test_a(self):\n    self.assertEqual(3.33, f(10))", [example], [])
    with pytest.raises(Unusable, match="no test holds"):
        read_tests("def test_a():\n    assert f(10) == 3.34", [example], [])


def test_an_example_in_prose_refuses_no_file():
    assert not checkable("It's the user's 50% of 10, so 5")


@pytest.mark.parametrize(
    "source",
    [
        "def test_a():\n    assert refund(10, 3) != 3.33\n    assert refund(1, 1) == 1",
        "def test_a():\n    got = refund(10, 3)\n    assert not got == 3.33",
        "def test_a(self):\n    self.assertNotEqual(\n        refund(10, 3),\n        3.33,\n    )",
        "ROWS = [(10, 3, 3.33)]\n@mark.parametrize('a,b,c', ROWS)\ndef test_a(a, b, c):\n"
        "    assert refund(a, b) != c\ndef test_b():\n    assert refund(1, 1) == 1",
        "it('a', () => {\n  expect(refund(10, 3))\n    .not.toBe(3.33);\n});",
        "test('a', (t) => t.notEqual(refund(10, 3), 3.33));",
        "public function testA() { $this->assertNotSame(3.33, refund(10, 3)); }",
    ],
)
def test_a_test_that_denies_an_example_does_not_hold_it(source):
    with pytest.raises(Unusable, match="no test holds"):
        read_tests(source, EXAMPLES, [])


@pytest.mark.parametrize(
    ("example", "body"),
    [
        ("`f(10) != 3`", "assert f(10) != 3"),
        ("`f(10)` -> `3`", "got = f(10)\n    assert got is not None\n    assert got == 3, 'it is not 3'"),
    ],
)
def test_a_denial_that_was_asked_for_or_stands_apart_does_no_harm(example, body):
    assert read_tests(f"def test_a():\n    {body}", [example], [])[0].examples == (example,)
