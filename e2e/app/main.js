import { fit } from './fit.js';

const show = (text) => (document.querySelector('output').textContent = text);

fit(new URLSearchParams(location.search).get('device')).then(show, ({ code, message }) =>
  show(`${code} ${message}`),
);
