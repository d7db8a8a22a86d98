#!/usr/bin/env php
<?php
// In vendor/bin, for a tool that Composer did not install: the system's copy, with the repo's autoloader.
require_once dirname(__DIR__) . '/autoload.php';
require __DIR__ . '/.' . basename(__FILE__);
