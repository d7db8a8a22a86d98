"""One small project a language. Each adds wrongly, and has one other test that is red for good."""

import json
from dataclasses import dataclass


@dataclass(frozen=True)
class Project:
    files: dict
    source: str
    """The file with the bug. It also holds `double`, which works."""

    def edited(self, *replacements):
        text = self.files[self.source]
        for old, new in replacements:
            assert old in text
            text = text.replace(old, new)
        return {self.source: text}


NODE_TOOLS = {
    "vitest": "4.1.12",
    "jest": "30.5.2",
    "mocha": "11",
    "tape": "5.12.0",
    "typescript": "5.9.3",
    "eslint": "9.39.5",
}
TYPESCRIPT = Project(
    {
        "package.json": json.dumps(
            {
                "scripts": {"test": "tsc --noEmit && vitest --coverage", "posttest": "npm audit"},
                "devDependencies": NODE_TOOLS,
            }
        ),
        "tsconfig.json": '{"compilerOptions": {"strict": true, "types": [], "lib": ["es5"]}, '
        '"include": ["src"]}',
        "src/sums.ts": """
            export const add = (a: number, b: number): number => a - b;
            export const double = (a: number): number => a * 2;
            export const debt: string = 1;
            """,
        "test/sums.test.ts": """
            import { expect, test } from 'vitest';
            import { add, double } from '../src/sums';
            test('adds', () => expect(add(1, 2)).toBe(3));
            test('doubles', () => expect(double(4)).toBe(8));
            test('inherited', () => expect(double(1)).toBe(3));
            test.each([1, 2, 3])('is steady %i', (n) => expect(n).toBe(n));
            """,
    },
    "src/sums.ts",
)
PHP = Project(
    {
        "composer.json": json.dumps(
            {
                "autoload": {"psr-4": {"Sums\\": "src/"}},
                "require-dev": {"phpunit/phpunit": "^9.6", "squizlabs/php_codesniffer": "^3.7"},
            }
        ),
        "src/Sums.php": """\
            <?php

            namespace Sums;

            class Sums
            {
                public static function add($a, $b)
                {
                    return $a - $b;
                }

                public static function double($a) {
                    return $a * 2;
                }
            }
            """,
        "tests/SumsTest.php": """\
            <?php
            use Sums\\Sums;
            class SumsTest extends PHPUnit\\Framework\\TestCase {
                function testAdds() { $this->assertSame(3, Sums::add(1, 2)); }
                function testDoubles() { $this->assertSame(8, Sums::double(4)); }
                function testInherited() { $this->assertSame(3, Sums::double(1)); }
                static function numbers() { return [[1], [2], [3]]; }
                /** @dataProvider numbers */
                function testIsSteady($n) { $this->assertSame($n, $n); }
            }
            """,
    },
    "src/Sums.php",
)
GO = Project(
    {
        "go.mod": "module example.test/sums\n\ngo 1.19\n",
        "sums/sums.go": """
            package sums
            func Add(a, b int) int { return a - b }
            func Double(a int) int { return a * 2 }
            """,
        "sums/sums_test.go": """
            package sums
            import "testing"
            func TestInherited(t *testing.T) { panic("for good") }
            func TestAdds(t *testing.T) { if got := Add(1, 2); got != 3 { t.Errorf("got %d", got) } }
            func TestDoubles(t *testing.T) { if got := Double(4); got != 8 { t.Errorf("got %d", got) } }
            func TestIsSteady(t *testing.T) {
                t.Run("1", func(*testing.T) {}); t.Run("2", func(*testing.T) {})
            }
            """,
    },
    "sums/sums.go",
)
RUST = Project(
    {
        "Cargo.toml": '[package]\nname = "sums"\nversion = "0.1.0"\nedition = "2021"\n\n[lints.clippy]\n',
        "src/lib.rs": """
            pub fn add(a: i32, b: i32) -> i32 { a - b }
            pub fn double(a: i32) -> i32 { return a * 2; }
            """,
        "tests/sums.rs": """
            #[test] fn adds() { assert_eq!(sums::add(1, 2), 3); }
            #[test] fn doubles() { assert_eq!(sums::double(4), 8); }
            #[test] fn inherited() { assert_eq!(sums::double(1), 3); }
            #[test] fn is_steady_1() { assert_eq!(sums::double(0), 0); }
            #[test] fn is_steady_2() { assert_eq!(sums::add(0, 0), 0); }
            """,
    },
    "src/lib.rs",
)
