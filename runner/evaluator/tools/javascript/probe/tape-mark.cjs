'use strict';

const { dirname } = require('path');
const { emit } = require('./events.cjs');

/** Queues an empty test, on the copy of tape that the file itself uses. */
module.exports = (root, event, file) => {
  const tape = require(require.resolve('tape', { paths: [dirname(file), root] }));
  tape(`${event} ${file}`, (test) => {
    emit(event, { file });
    test.end();
  });
};
