// The script of the page that the harness opens in Chromium.

import { answer } from './suite.js';

declare global {
  interface Window {
    answer: typeof answer;
  }
}

window.answer = answer;
