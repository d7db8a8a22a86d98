// Mocha makes its reporter once every file has loaded, and before `.only` drops any test.
'use strict';

const { inspect } = require('util');
const { createRequire } = require('module');
const { deafAssertion } = require('./canary.cjs');
const { emit, describe } = require('./events.cjs');

const titles = (node) => (node ? [...titles(node.parent), node.title].filter(Boolean) : []);
const suitesIn = (suite) => [suite, ...(suite.suites || []).flatMap(suitesIn)];
const show = (value) => inspect(value, { depth: 4 });
const explain = (error) =>
  describe(error) +
  (error.showDiff ? `\nexpected: ${show(error.expected)}\nactual: ${show(error.actual)}` : '');

function repoChai() {
  try {
    return createRequire(`${process.cwd()}/`)('chai');
  } catch (_) {
    return null;
  }
}

/** A last test that must fail, declared the way the repo's are. Parallel workers keep those functions. */
function plant(title) {
  const [group, test] = [global.describe || global.suite, global.it || global.test];
  if (!group || !test) return;
  group('', () => {
    test(title, () => {
      const deaf = deafAssertion({ chai: repoChai() });
      if (deaf) emit('deaf', { detail: deaf });
      throw new Error('This test is meant to fail.');
    });
  });
}

module.exports = function (runner) {
  const waiting = new Map();
  for (const suite of suitesIn(runner.suite)) {
    suite.bail(false);
    suite.tests.forEach((test) => waiting.set(test.file, (waiting.get(test.file) || new Set()).add(test)));
  }
  waiting.forEach((_, file) => emit('listed', { file }));
  const planted = Math.random().toString(36).slice(2);
  if (waiting.size) plant(planted);

  function report(test, outcome, error) {
    const { file } = test;
    const names = test.type === 'test' ? titles(test) : [];
    emit('test', { file, names, outcome, detail: error && explain(error) });
    const rest = waiting.get(file);
    // A test that was retried is reported through a copy.
    const original = (test.retriedTest && test.retriedTest()) || test;
    if (rest && rest.delete(original) && !rest.size) emit('finished', { file });
  }

  runner.on('test', ({ file, title }) => title !== planted && emit('started', { file }));
  runner.on('pending', (test) => test.title !== planted && report(test, 'skipped'));
  runner.on('pass', (test) => {
    if (test.title === planted) emit('deaf', { detail: 'it' });
    else report(test, 'passed');
  });
  runner.on('fail', (test, error) => {
    if (test.title === planted) runner.failures -= 1;
    else report(test, 'failed', error);
  });
  runner.on('end', () => {
    waiting.forEach((rest) => rest.forEach((test) => report(test, 'skipped')));
    emit('ended');
    console.log(`${runner.failures} failing`);
  });
};
