// How to tell each tool from a command line, and how to call it so that it reports.
// `args` is given the files to run, or nothing for all of them. Only where a tool `isolates` files
// does a test do the same when they are fewer.
'use strict';

const fs = require('fs');
const path = require('path');
const { createRequire } = require('module');

const TEST_FILE = /(^|\/)(tests?|specs?|__tests__)([/.]|[-_][^/]*$)|[-_.](test|spec)\.[^/]*$/;
const here = (name) => path.join(__dirname, name);
const literal = (file) => path.relative('.', file).replace(/[*?[\]{}()!+@]/g, '\\$&');
const major = ({ root }) => parseInt(require(`${root}/package.json`).version, 10);

/** The arguments that are such an option or its value, and the rest. */
function split(args, option) {
  const isOption = (arg, at) => option.test(arg.split('=')[0]) || option.test(args[at - 1] || '');
  return [args.filter(isOption), args.filter((arg, at) => !isOption(arg, at))];
}
const without = (args, flag) => args.filter((arg) => !flag.test(arg));

/** Vite 6 refuses files outside the repo, but leaves those in any `node_modules` to Node. */
function asDependency(name) {
  const copy = `${fs.mkdtempSync(here('copy-'))}/node_modules/${name}`;
  fs.mkdirSync(path.dirname(copy));
  fs.copyFileSync(here(name), copy);
  return copy;
}

const vitest = {
  isolates: true,
  args: ({ args }, files) => [
    ...without(args, /^(--run|--watch(=.*)?|-w|--update|-u)$/),
    '--run',
    // Any reporter on the command line replaces the default one.
    '--reporter=default',
    `--reporter=${asDependency('vitest-reporter.mjs')}`,
    ...(files || []).map((file) => path.relative('.', file)),
  ],
};

const jest = {
  isolates: true,
  args: ({ args }) => [
    ...without(args, /^(--ci|--watch(All)?(=.*)?|--updateSnapshot|-u)$/),
    '--ci',
    ...(args.some((arg) => /^(--bail|-b)/.test(arg)) ? [] : ['--bail=0']),
    '--testLocationInResults',
    '--reporters=default',
    `--reporters=${here('jest-reporter.cjs')}`,
    `--testSequencer=${here('jest-sequencer.cjs')}`,
  ],
};

// Other files among Mocha's set things up for all.
const holdsTests = (file) =>
  /[-_.](test|spec)\.\w+$/.test(file) ||
  /\b(describe|suite|it|test)\b ?[.('"]/.test(fs.readFileSync(file, 'utf8'));
const mocha = {
  list({ root, args }) {
    const load = (name) => {
      const stem = `${root}/lib/cli/${name}`;
      return require(fs.existsSync(`${stem}.cjs`) ? `${stem}.cjs` : stem);
    };
    if (major({ root }) < 7) return [];
    const { _: spec, ignore = [], extension, recursive } = load('options').loadOptions(args);
    const wanted = { spec: spec.length ? spec : ['test'], ignore, extension, recursive, file: [] };
    const found = load('collect-files')(wanted);
    return found.files || found;
  },
  args: (call, files) => [
    ...without(split(call.args, /^(-R|--reporter)$/)[1], /^(--watch|-w)$/),
    ...['--reporter', here('mocha-reporter.cjs')],
    // Mocha matches these against each path as it was typed.
    ...(files ? mocha.list(call) : [])
      .filter((file) => !files.includes(file) && holdsTests(file))
      .flatMap((file) => [literal(file), `./${literal(file)}`, file].map((pattern) => `--ignore=${pattern}`)),
  ],
};

const nodeTest = {
  isolates: true,
  nodeArgs: ({ nodeArgs }) => [
    ...without(split(nodeArgs, /^--test-reporter(-destination)?$/)[1], /^--(watch|test-update-snapshots)$/),
    ...['--test-reporter=spec', `--test-reporter=${here('node-reporter.cjs')}`],
    ...['--test-reporter-destination=stdout', '--test-reporter-destination=stdout'],
  ],
  args: ({ args }, files) => files || args,
};

const TAPE_OPTION = /^(-r|--require|--import)$/;
const tape = {
  format: 'tap',
  list({ main, args }) {
    const glob = createRequire(main)('glob');
    const patterns = without(split(args, TAPE_OPTION)[1], /^-/);
    const files = patterns.flatMap((pattern) => (/[*?[{(]/.test(pattern) ? glob.sync(pattern) : pattern));
    return [...new Set(files.map((file) => require.resolve(path.resolve(file))))];
  },
  // TAP names no files, so an empty test goes before and after each.
  args(call, files = tape.list(call)) {
    const script = (text) => {
      const name = `${fs.mkdtempSync(here('mark-'))}/index.cjs`;
      fs.writeFileSync(name, text);
      return name;
    };
    const around = (file) => {
      const mark = (event) => `require('../tape-mark.cjs')(...${JSON.stringify([call.root, event, file])});`;
      // Before version 5 tape loaded its arguments in no fixed order, and none as an ES module.
      if (major(call) >= 5) return [script(mark('started')), file, script(mark('finished'))];
      return script(`${mark('started')} require(${JSON.stringify(file)}); ${mark('finished')}`);
    };
    const [options, rest] = split(call.args, TAPE_OPTION);
    return [...options, ...files.flatMap(around), ...rest.filter((arg) => arg.startsWith('-'))];
  },
};

/** A test file that is a program: it prints TAP, or only has an exit status. */
const script = { format: 'script', alone: true, list: ({ main }) => [main], args: ({ args }) => args };

// The first versions of tap lose count of nested output, and only ever started such programs.
const oldTap = {
  ...script,
  list: ({ args }) =>
    without(args, /^-/)
      .filter((arg) => fs.existsSync(arg))
      .flatMap((arg) => (fs.statSync(arg).isFile() ? arg : fs.readdirSync(arg).map((f) => `${arg}/${f}`)))
      .filter((file) => file.endsWith('.js'))
      .map((file) => path.resolve(file)),
  args: () => [],
};

const printsTap = (...flags) => ({
  format: 'tap',
  args: ({ args }) => [...flags, ...split(args, /^(-R|--reporter)$/)[1]],
});

const checker = (format, noise, ...flags) => ({
  format,
  noise,
  args: ({ args }) => [...without(args, /^(--fix|--cache|--watch|-w)$/), ...flags],
});

const TOOLS = {
  vitest,
  jest,
  mocha,
  nodeTest,
  tape,
  script,
  oldTap,
  tap: printsTap('--reporter=tap'),
  ava: printsTap('--tap'),
  anyTap: printsTap(),
  tsc: checker('tsc', /^\/.*\n/gm, '--pretty', 'false', '--listFiles'),
  eslint: checker('eslint', /^\[.*\n/m, '--format', 'json'),
  xo: checker('eslint', /^\[.*\n/m, '--reporter=json'),
};

const PROGRAMS = {
  vitest: ({ args }) => !/^(bench|list|init)$/.test(args[0]) && 'vitest',
  jest: () => 'jest',
  'jest-cli': () => 'jest',
  'react-scripts': ({ main }) => main.endsWith('scripts/test.js') && 'jest',
  mocha: () => 'mocha',
  tape: ({ args }) => (args.some((arg) => /^(-i|--ignore)/.test(arg)) ? 'anyTap' : 'tape'),
  'blue-tape': () => 'anyTap',
  'babel-tape-runner': () => 'anyTap',
  tap: (call) => (major(call) ? 'tap' : 'oldTap'),
  ava: () => 'ava',
  typescript: ({ main }) => /tsc(\.js)?$/.test(main) && 'tsc',
  'vue-tsc': () => 'tsc',
  eslint: () => 'eslint',
  next: ({ args }) => args[0] === 'lint' && 'eslint',
  xo: () => 'xo',
};
const NOT_A_RUN = /^(--version|--help|-h|--init|--clean|--showConfig|--print-config|--listTests)$/;

function entryPoint(typed) {
  try {
    return path.isAbsolute(typed) && require.resolve(typed);
  } catch (_) {
    return null;
  }
}

/** The call that a process is, if it is one of a known tool. */
function recognise(nodeArgs, words) {
  if (nodeArgs.includes('--test')) return { tool: 'nodeTest', nodeArgs, args: words };
  const [typed, ...args] = words;
  const call = { main: entryPoint(typed), nodeArgs, args };
  if (!call.main || args.some((arg) => NOT_A_RUN.test(arg))) return null;
  const [, root, name] = /^(.*\/node_modules\/([^/]+))\//.exec(call.main) || [];
  const isScript = !root && !process.send && TEST_FILE.test(path.relative('.', call.main));
  const known = Object.keys(PROGRAMS).includes(name);
  const tool = isScript ? 'script' : known && PROGRAMS[name]({ ...call, root });
  return tool && { ...call, root, tool };
}

module.exports = { TOOLS, TEST_FILE, entryPoint, literal, recognise };
