module.exports = require('fast-check');
module.exports.configureGlobal({ seed: 0 });
