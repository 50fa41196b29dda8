// Installs the programs that the interop tests and the cluster demo start, unless a variable names them.

import { join } from 'node:path';
import { condaFolder } from './conda.js';

const PACKAGES = ['python=3.12', 'tensorflow-cpu=2.19.1', 'numpy', 'safetensors', 'ml_dtypes'];

const otherPython = `set GRADWIRE_PYTHON to a Python with ${PACKAGES.slice(1).join(', ')}`;
process.env.GRADWIRE_PYTHON ||= join(condaFolder('python', PACKAGES, otherPython), 'bin/python');
process.env.GRADWIRE_ETCD ||= join(condaFolder('etcd', ['etcd'], 'set GRADWIRE_ETCD to an etcd'), 'bin/etcd');
