import { fit } from './fit.js';

const show = (text) => (document.querySelector('output').textContent = text);

fit().then(show, ({ code, message }) => show(`${code} ${message}`));
