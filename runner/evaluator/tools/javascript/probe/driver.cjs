// Runs one call of a tool. When a test file hangs, crashes or won't load, it runs the others again.
'use strict';

const { spawn } = require('child_process');
const fs = require('fs');
const { writer } = require('./events.cjs');
const { TOOLS } = require('./tools.cjs');
const { patience, only } = require('./settings.json');

const MAX_HANGS = 3;
const call = JSON.parse(process.argv[2]);
const tool = TOOLS[call.tool];
const known = new Set();
let hangs = 0;

/** Waits for the child, and ends it with all its own once these files have stopped growing. */
function supervise(child, paths) {
  let [size, since, hung] = [0, Date.now(), false];
  const watchdog = setInterval(() => {
    const now = paths.reduce((sum, path) => sum + fs.statSync(path).size, 0);
    if (now > size || tool.noise) [size, since] = [now, Date.now()];
    if (!hung && Date.now() - since > patience * 1000) hung = process.kill(-child.pid, 'SIGKILL');
  }, 250);
  return new Promise((resolve) =>
    child.on('exit', (status) => {
      clearInterval(watchdog);
      resolve({ status: status === null ? 1 : status, hung });
    }),
  );
}

async function run(files) {
  const folder = fs.mkdtempSync(`${__dirname}/run-`);
  const [events, output] = [`${folder}/events`, `${folder}/output`];
  const emit = writer(events);
  const command = [
    ...(tool.nodeArgs ? tool.nodeArgs(call) : [...call.nodeArgs, tool.alone ? files[0] : call.main]),
    ...tool.args(call, files),
  ];
  const journal = { folder, cwd: process.cwd(), format: tool.format, args: call.args, files };
  fs.appendFileSync(`${__dirname}/runs`, JSON.stringify(journal) + '\n');
  fs.writeFileSync(`${folder}/files.json`, JSON.stringify({ wanted: files, known: [...known] }));

  // A file, unlike a pipe, loses nothing at a sudden exit and is not held open by a stray child.
  const sink = fs.openSync(output, 'a');
  const env = { ...process.env, NODE_OPTIONS: call.options, RUNNER_EVENTS: events };
  const child = spawn(process.execPath, command, { stdio: ['ignore', sink, sink], env, detached: true });
  const { status, hung } = await supervise(child, [events, output]);
  if (tool.alone && !hung) emit('finished', { file: files[0] });

  const said = fs.readFileSync(events, 'utf8');
  const named = (event) =>
    (said.match(new RegExp(`^{"event":"${event}".*}$`, 'gm')) || []).map((line) => JSON.parse(line).file);
  const listed = [...new Set(named('listed'))];
  const wanted = listed.length ? listed : files || (tool.list ? tool.list(call) : []);
  if (!listed.length) wanted.forEach((file) => emit('listed', { file }));
  emit('exit', { status, hung });
  wanted.forEach((file) => known.add(file));
  process.stdout.write(fs.readFileSync(output, 'utf8').replace(tool.noise || /^$/, ''));
  const finished = new Set(named('ended').length ? wanted : named('finished'));
  return { status, hung, wanted, started: new Set(named('started')), finished };
}

async function complete(files) {
  const { status, hung, wanted, started, finished } = await run(files);
  const left = wanted.filter((file) => !finished.has(file) && (!files || files.includes(file)));
  if (status || left.length) process.exitCode = process.exitCode || status || 1;
  if ((hangs += hung) >= MAX_HANGS || (left.length === 1 && (hung || (files || wanted).length === 1))) return;

  // Of several files under way at a crash, any may be innocent. At a hang the innocent have ended.
  const underWay = left.filter((file) => started.has(file));
  const rest = hung || underWay.length === 1 ? left.filter((file) => !started.has(file)) : left;
  const half = rest.length < (files || wanted).length ? rest.length : Math.ceil(rest.length / 2);
  for (const part of [rest.slice(0, half), rest.slice(half)]) if (part.length) await complete(part);
}

async function main() {
  const inReach = only.filter((file) => file.startsWith(`${process.cwd()}/`));
  if (!tool.alone) return complete(tool.isolates && inReach.length ? inReach : undefined);
  const listed = tool.list(call);
  const chosen = listed.filter((file) => inReach.includes(file));
  for (const file of chosen.length ? chosen : listed) await complete([file]);
}

main().catch((error) => {
  console.error(error);
  process.exitCode = 1;
});
