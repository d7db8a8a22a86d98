import { createRequire } from 'node:module';
import { afterAll, chai, expect } from 'vitest';

const { insist } = createRequire(process.env.RUNNER_CANARY)(process.env.RUNNER_CANARY);

afterAll(() => {
  insist({ expect, chai });
  insist({ expect: globalThis.expect });
});
