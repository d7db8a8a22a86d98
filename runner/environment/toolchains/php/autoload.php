<?php
// For a repo with no composer.json: a class is looked for in the files that bear its name.
spl_autoload_register(static function (string $class): void {
    $name = basename(strtr($class, '\\', '/')) . '.php';
    if (preg_match('/^(PHPUnit|SebastianBergmann|Composer)\\\\/', $class)) {
        return;
    }
    $folder = new RecursiveDirectoryIterator(dirname(__DIR__), FilesystemIterator::SKIP_DOTS);
    foreach (new RecursiveIteratorIterator($folder) as $file) {
        if ($file->getFilename() === $name) {
            require_once $file->getPathname();
        }
    }
});
