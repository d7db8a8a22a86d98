// Node loads this into every process of a check, so a tool is found behind any script or wrapper.
// Such a process hands its command line to the driver. The driver's own children are only watched.
'use strict';

if (require('worker_threads').isMainThread) {
  if (process.env.RUNNER_EVENTS) watch();
  else handOver();
}

function handOver() {
  const { NODE_OPTIONS: options, ...env } = process.env;
  const call = require('./tools.cjs').recognise(process.execArgv, process.argv.slice(1));
  if (!call) return;
  const driver = [require.resolve('./driver.cjs'), JSON.stringify({ ...call, options })];
  const { status } = require('child_process').spawnSync(process.execPath, driver, { stdio: 'inherit', env });
  process.exit(status === null ? 1 : status);
}

function watch() {
  const { emit } = require('./events.cjs');
  const { deafAssertion } = require('./canary.cjs');
  const { TEST_FILE, entryPoint } = require('./tools.cjs');
  const { relative } = require('path');
  const entry = entryPoint(process.argv[1]);
  process.on('exit', (status) => {
    const deaf = deafAssertion();
    if (deaf) emit('deaf', { detail: deaf });
    // A test file that is its own process passes by exiting with 0, so it matters who asked for that.
    const caller = /at process\.exit .*\n.*?(?:file:\/\/|[ (])(\/.*?):\d+/.exec(new Error().stack);
    const source = caller && relative(process.cwd(), caller[1]);
    if (!status && source && caller[1] !== entry && !/node_modules/.test(source) && !TEST_FILE.test(source)) {
      emit('quit', { file: entry, detail: source });
    }
  });
}
