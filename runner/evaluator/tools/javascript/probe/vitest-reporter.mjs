// The hooks changed in versions 3 and 4. The state that they announce did not, so each only reads it.
import { createRequire } from 'node:module';

// This module runs from a copy, so it finds the others from the run's own folder.
const require = createRequire(process.env.RUNNER_EVENTS);
const { emit, describe } = require('../events.cjs');
const { literal } = require('../tools.cjs');
const { wanted, known } = require('./files.json');

const ENDED = ['pass', 'fail', 'skip', 'todo'];
const explain = (error) => [describe(error), error.diff].filter(Boolean).join('\n');

function report(file, task, names) {
  const { state, errors = [] } = task.result || {};
  const failed = state === 'fail' && (errors.length || !task.tasks);
  if (failed || !task.tasks) {
    const outcome = failed ? 'failed' : state === 'pass' && !task.fails ? 'passed' : 'skipped';
    const [line, detail] = [task.location?.line, errors.map(explain).join('\n')];
    emit('test', { file, names: task.tasks ? [] : names, outcome, line, detail });
  }
  task.tasks?.forEach((inner) => report(file, inner, [...names, inner.name]));
}

export default class {
  reported = new Set();

  onInit(vitest) {
    this.vitest = vitest;
    process.env.RUNNER_CANARY = require.resolve('../canary.cjs');
    // A filter on the command line adds to the repo's own filters, so what is not wanted must be excluded.
    const unwanted = known.filter((file) => !wanted.includes(file)).map(literal);
    const canary = require.resolve('../vitest-canary.mjs');
    for (const project of vitest.projects || [vitest]) {
      const { config } = project;
      // For a DOM environment Vite serves no file outside the repo that it has not been told of.
      (project.vite || project.server).config.server.fs.allow.push(canary);
      Object.assign(config, { bail: 0, exclude: [...config.exclude, ...unwanted] });
      if (!config.browser?.enabled) config.setupFiles.push(canary);
    }
  }

  onTaskUpdate = () => {
    emit('progress');
    for (const task of this.vitest.state.getFiles()) {
      if (this.reported.has(task.id) || !ENDED.includes(task.result?.state)) continue;
      this.reported.add(task.id);
      report(task.filepath, task, task.projectName ? [task.projectName] : []);
      emit('finished', { file: task.filepath });
    }
  };

  onPathsCollected = (files = []) => files.forEach((file) => emit('listed', { file }));
  onTestRunStart = (specifications) => this.onPathsCollected(specifications.map((it) => it.moduleId));
  onCollected = (files = []) => files.forEach(({ filepath }) => emit('started', { file: filepath }));
  onTestModuleQueued = ({ moduleId }) => emit('started', { file: moduleId });

  onFinished = () => {
    this.onTaskUpdate();
    if (this.ended || this.vitest.config.dangerouslyIgnoreUnhandledErrors) return;
    this.ended = true;
    for (const error of this.vitest.state.getUnhandledErrors()) {
      emit('test', { file: error.VITEST_TEST_PATH, outcome: 'failed', detail: explain(error) });
    }
  };
  onTestRunEnd = this.onFinished;
}
