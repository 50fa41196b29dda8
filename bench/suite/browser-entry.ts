// The script of the page that the harness opens in Chromium.

import { answer } from './suite.js';

window.answer = answer;
