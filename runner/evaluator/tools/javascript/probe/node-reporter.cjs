// node:test reports files in their order, so one that hangs holds back the results of all after it.
'use strict';

const { resolve } = require('path');
const { emit, describe } = require('./events.cjs');

module.exports = async function* (events) {
  const [queue, complete, names] = [[], new Set(), []];
  let printed = '';
  for await (const { type, data } of events) {
    const isFile = data.nesting === 0 && resolve(data.name || '') === (data.file || resolve(data.name || ''));
    if (type === 'test:enqueue' && isFile) {
      emit('listed', { file: resolve(data.name) });
      if (queue.push(resolve(data.name)) === 1) emit('started', { file: queue[0] });
    } else if (type === 'test:complete' && isFile) {
      complete.add(resolve(data.name));
      while (complete.has(queue[0])) {
        emit('finished', { file: queue.shift() });
        if (queue.length) emit('started', { file: queue[0] });
      }
    } else if (type === 'test:stderr') {
      printed = (printed + data.message).slice(-4000);
    } else if (type === 'test:start') {
      names.splice(data.nesting, Infinity, data.name);
    } else if (type === 'test:pass' || type === 'test:fail') {
      const { error, type: kind } = data.details;
      const own = error && error.failureType !== 'subtestsFailed';
      const outcome = data.skip || data.todo ? 'skipped' : error ? 'failed' : 'passed';
      const test = { file: data.file, names: [...names.slice(0, data.nesting), data.name], line: data.line };
      const detail = error && describe(error.cause || error);
      if (isFile) emit('test', { file: resolve(data.name), outcome, detail: error && (printed || detail) });
      else if (kind !== 'suite') emit('test', { ...test, outcome, detail });
      else if (own) emit('test', { file: data.file, outcome, detail });
      if (!data.nesting) printed = '';
    }
  }
  emit('ended');
};
