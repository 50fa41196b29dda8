import { testCases } from '../support/conformance.js';

// GRADWIRE_CASES names a file that generate.py wrote from another seed.
testCases(process.env.GRADWIRE_CASES ?? 'cases.jsonl');
