// Runs during set-up, in the folder that heads a workspace: `modules.cjs ACTION HOME FOLDER...`
'use strict';

const fs = require('fs');
const path = require('path');

const [action, home, ...folders] = process.argv.slice(2);
const HOOKS = /^(pre|post)?(install|prepare|pack)$|^(prepublish|dependencies|pnpm:devPreinstall)$/;
const isSource = (file) => file.startsWith('/workspace') && !file.includes('/node_modules');
const kept = (file) => path.join(home, 'installed', file);
const list = (folder) => (fs.existsSync(folder) ? fs.readdirSync(folder, { withFileTypes: true }) : []);

function manifest(folder) {
  try {
    return JSON.parse(fs.readFileSync(`${folder}/package.json`, 'utf8').trim());
  } catch (_) {
    return {};
  }
}

function link(target, name) {
  fs.rmSync(name, { recursive: true, force: true });
  fs.mkdirSync(path.dirname(name), { recursive: true });
  fs.symlinkSync(target, name);
}

/** The project's own hooks build it, install git hooks or worse. This copy of it is thrown away. */
function disarm(folder) {
  const fields = manifest(folder);
  const hooks = Object.keys(fields.scripts || {}).filter((name) => HOOKS.test(name));
  hooks.forEach((name) => delete fields.scripts[name]);
  if (hooks.length) fs.writeFileSync(`${folder}/package.json`, JSON.stringify(fields, null, 2) + '\n');
}

/** Some managers copy a `file:` dependency, and that copy would be the base commit's for ever. */
function uncopy(folder) {
  const { dependencies, devDependencies, optionalDependencies } = manifest(folder);
  for (const [name, spec] of Object.entries({ ...dependencies, ...devDependencies, ...optionalDependencies })) {
    const source = /^(file:|\.)/.test(spec)
      ? path.resolve(folder, spec.replace(/^file:/, ''))
      : spec.startsWith('workspace:') && folders.find((member) => manifest(member).name === name);
    const installed = [folder, '.'].map((from) => path.resolve(from, 'node_modules', name)).find(fs.existsSync);
    const copy = source && installed && fs.existsSync(`${source}/package.json`) && fs.realpathSync(installed);
    if (copy && !isSource(copy)) link(path.resolve(source), copy);
  }
}

/** Links to the repo's own packages must still lead to the workspace after the move. */
function anchor(folder) {
  for (const entry of list(folder)) {
    const file = `${folder}/${entry.name}`;
    if (entry.isDirectory()) anchor(file);
    if (!entry.isSymbolicLink()) continue;
    const target = path.resolve(folder, fs.readlinkSync(file));
    link(isSource(target) || !target.startsWith('/workspace/') ? target : kept(target), file);
  }
}

function keep(folder) {
  const modules = path.resolve(folder, 'node_modules');
  if (!fs.existsSync(modules)) return;
  anchor(modules);
  fs.mkdirSync(path.dirname(kept(modules)), { recursive: true });
  require('child_process').execFileSync('mv', [modules, kept(modules)]);
  // A real folder of links is quick to copy into each sandbox, and `node_modules/` in .gitignore matches it.
  for (const { name } of list(kept(modules))) {
    if (name !== '.cache') link(`${kept(modules)}/${name}`, path.join(home, 'links', modules, name));
  }
}

if (action === 'disarm') folders.forEach(disarm);
if (action === 'keep') {
  folders.forEach(uncopy);
  folders.forEach(keep);
  fs.mkdirSync(path.join(home, 'links', process.cwd()), { recursive: true });
}
