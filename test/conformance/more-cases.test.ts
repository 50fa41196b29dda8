import { testCases } from '../support/conformance.js';

testCases('more-cases.jsonl');
