<?php
// PHP runs this before every script of a check, so PHPUnit is found behind any wrapper.
(static function (): void {
    $argv = $_SERVER['argv'] ?? [''];
    if (!preg_match('/^(simple-)?phpunit(\.phar)?$/', basename($argv[0])) || getenv('RUNNER_IN_PHPUNIT')) {
        return;
    }
    $log = tempnam(__DIR__, 'run-');
    $call = ['log' => basename($log), 'cwd' => getcwd(), 'argv' => $argv, 'env' => getenv()];
    file_put_contents(__DIR__ . '/runs', json_encode($call, JSON_INVALID_UTF8_SUBSTITUTE) . "\n", FILE_APPEND);
    putenv('RUNNER_IN_PHPUNIT=1');

    // Unlike the JUnit report, this log is written test by test, so a crash leaves what came before.
    array_splice($_SERVER['argv'], 1, 0, ['--log-teamcity', $log]);
    $GLOBALS['argv'] = $_SERVER['argv'];

    [$pid, $patience] = [getmypid(), (int) file_get_contents(__DIR__ . '/patience')];
    $isSilent = "[ \$((\$(date +%s) - \$(stat -c %Y $log))) -gt $patience ]";
    $watchdog = "while sleep 1 && kill -0 $pid; do $isSilent && touch $log.hung && kill -9 $pid; done";
    exec("($watchdog) >/dev/null 2>&1 &");

    // Assertions that must fail, tried when the repo's source has had its say.
    register_shutdown_function(static function () use ($log): void {
        $planted = [
            'assertSame' => [1, 2],
            'assertEquals' => [1, 2],
            'assertEqualsWithDelta' => [1.0, 2.0, 0.1],
            'assertTrue' => [false],
            'assertCount' => [1, []],
        ];
        $case = 'PHPUnit\Framework\TestCase';
        $deaf = [];
        foreach (class_exists($case, false) ? $planted : [] as $assertion => $arguments) {
            try {
                $case::$assertion(...$arguments);
                $deaf[] = $assertion;
            } catch (Throwable $expected) {
            }
        }
        $replaced = [];
        foreach (preg_grep('/^(PHPUnit|SebastianBergmann)\\\\/i', get_declared_classes()) as $class) {
            $replaced[] = [$class, (string) (new ReflectionClass($class))->getFileName()];
        }
        $end = ['deaf' => $deaf, 'classes' => $replaced];
        file_put_contents("$log.end", json_encode($end, JSON_INVALID_UTF8_SUBSTITUTE));
    });
})();
