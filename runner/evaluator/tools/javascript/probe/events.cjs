// What a run says as it goes, one JSON object a line, so that a crash loses nothing that came before.
'use strict';

// Taken now, because tests replace these.
const { openSync, writeSync } = require('fs');
const { stringify } = JSON;

function writer(path) {
  const stream = openSync(path, 'a');
  return (event, fields) => void writeSync(stream, stringify({ event, ...fields }) + '\n');
}

function describe(error) {
  if (!error) return '';
  const message = String(error.message || error);
  const stack = String(error.stack || '');
  const text = stack.includes(message) ? stack : `${message}\n${stack}`;
  return error.cause ? `${text}\nCaused by: ${error.cause.message || error.cause}` : text;
}

module.exports = { writer, describe, emit: process.env.RUNNER_EVENTS && writer(process.env.RUNNER_EVENTS) };
