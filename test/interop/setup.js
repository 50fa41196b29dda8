// Installs the Python that the tests run, unless GRADWIRE_PYTHON names one.

import { join } from 'node:path';
import { condaFolder } from '../setup/conda.js';

const PACKAGES = ['python=3.12', 'tensorflow-cpu=2.19.1', 'numpy', 'safetensors', 'ml_dtypes'];

export function setup() {
  const alternative = `set GRADWIRE_PYTHON to a Python with ${PACKAGES.slice(1).join(', ')}`;
  process.env.GRADWIRE_PYTHON ||= join(condaFolder('python', PACKAGES, alternative), 'bin/python');
}
