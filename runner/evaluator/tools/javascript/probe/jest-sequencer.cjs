// Jest shows its sequencer every file before it runs any, with the configuration for each.
'use strict';

const { dirname } = require('path');
const { emit } = require('./events.cjs');

const { wanted } = require(`${dirname(process.env.RUNNER_EVENTS)}/files.json`);

function withCanary(test) {
  const { config } = test.context;
  const setupFilesAfterEnv = [...config.setupFilesAfterEnv, require.resolve('./jest-canary.cjs')];
  return { ...test, context: { ...test.context, config: { ...config, setupFilesAfterEnv } } };
}

module.exports = class {
  sort(tests) {
    const chosen = tests.filter((test) => !wanted || wanted.includes(test.path));
    chosen.forEach((test) => emit('listed', { file: test.path }));
    return chosen.sort((a, b) => a.path.localeCompare(b.path)).map(withCanary);
  }

  shard(tests, { shardIndex, shardCount }) {
    return tests.filter((_, index) => index % shardCount === shardIndex - 1);
  }

  cacheResults() {}
};
