import { fit } from './fit.js';

// With no await at the top level, only the engine keeps the process alive.
fit(process.argv[2]).then(console.log, ({ code, message }) => console.log(code, message));
