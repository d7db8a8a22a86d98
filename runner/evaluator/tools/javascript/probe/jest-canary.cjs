'use strict';

// Jest puts `jest` in each module's scope. The actual module is wanted even where all others are mocked.
const { insist } = jest.requireActual('./canary.cjs');

if (typeof afterAll === 'function') afterAll(() => insist({ expect: global.expect }));
