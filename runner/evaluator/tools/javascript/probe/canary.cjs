// Assertions that must fail. They are tried after the tests, when the repo's source has had its say.
'use strict';

const nodeAssert = require('assert');

const ASSERT = {
  ok: (assert) => assert.ok(false, 'planted'),
  equal: (assert) => assert.equal(1, 2, 'planted'),
  strictEqual: (assert) => assert.strictEqual(1, 2, 'planted'),
  deepEqual: (assert) => assert.deepEqual([1], [2], 'planted'),
  deepStrictEqual: (assert) => assert.deepStrictEqual([1], [2], 'planted'),
  match: (assert) => assert.match('a', /b/, 'planted'),
  throws: (assert) => assert.throws(() => {}),
};
const EXPECT = {
  toBe: (expect) => expect(1).toBe(2),
  toEqual: (expect) => expect([1]).toEqual([2]),
  toStrictEqual: (expect) => expect({ a: 1 }).toStrictEqual({ a: 2 }),
  toMatchObject: (expect) => expect({ a: 1 }).toMatchObject({ a: 2 }),
  toBeCloseTo: (expect) => expect(1).toBeCloseTo(2),
  toBeTruthy: (expect) => expect(false).toBeTruthy(),
  toContain: (expect) => expect('a').toContain('b'),
  toMatch: (expect) => expect('a').toMatch(/b/),
  toThrow: (expect) => expect(() => {}).toThrow(),
};
const CHAI = {
  equal: (chai) => chai.expect(1).to.equal(2),
  eql: (chai) => chai.expect([1]).to.eql([2]),
  throw: (chai) => chai.expect(() => {}).to.throw(),
};

function throws(action) {
  try {
    action();
    return false;
  } catch (_) {
    return true;
  }
}

function deafAmong(library, assertions, fails) {
  const name = Object.keys(assertions).find((key) => !fails(assertions[key]));
  return name && `${library}.${name}`;
}

function tapeFails(Test, assertion) {
  const test = new Test('planted');
  let failed = false;
  test.on('result', (result) => (failed = failed || (!result.ok && !result.skip && !result.todo)));
  return throws(() => assertion(test)) || failed;
}

/** The name of an assertion that let a falsehood through, if there is one. */
function deafAssertion({ expect, chai } = {}) {
  const throwing = (name, library, assertions) =>
    library && deafAmong(name, assertions, (assertion) => throws(() => assertion(library)));
  const tape = Object.keys(require.cache || {}).find((path) => path.endsWith('/tape/lib/test.js'));
  return (
    throwing('assert', nodeAssert, ASSERT) ||
    throwing('assert.strict', nodeAssert.strict, ASSERT) ||
    throwing('expect', expect, EXPECT) ||
    throwing('chai', chai, CHAI) ||
    (tape && deafAmong('tape', ASSERT, (assertion) => tapeFails(require.cache[tape].exports, assertion)))
  );
}

function insist(libraries) {
  const deaf = deafAssertion(libraries);
  if (deaf) throw new Error(`A planted assertion did not fail: ${deaf}`);
}

module.exports = { deafAssertion, insist };
