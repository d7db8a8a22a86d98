import fc from 'fast-check';

fc.configureGlobal({ seed: 0 });

export * from 'fast-check';
export default fc;
