'use strict';

const { emit } = require('./events.cjs');

module.exports = class {
  onTestStart({ path }) {
    emit('started', { file: path });
  }

  onTestCaseResult() {
    emit('progress');
  }

  onTestResult({ path: file }, { testResults, testExecError, failureMessage, displayName }) {
    const project = displayName ? [displayName.name || displayName] : [];
    for (const { ancestorTitles, title, status, failing, location, failureMessages } of testResults) {
      const outcome = status === 'failed' || (status === 'passed' && !failing) ? status : 'skipped';
      const [names, detail] = [[...project, ...ancestorTitles, title], failureMessages.join('\n')];
      emit('test', { file, names, outcome, line: location && location.line, detail });
    }
    if (testExecError) emit('test', { file, outcome: 'failed', detail: failureMessage });
    emit('finished', { file });
  }

  onRunComplete() {}

  getLastError() {}
};
