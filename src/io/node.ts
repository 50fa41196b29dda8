// The entry of `gradwire/io` for Node, where a name without a scheme is a path.

import { homedir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { downloads } from './http/backend.js';
import { writers } from './storage/claims.js';
import { placeOnDisk, temporaryFile } from './storage/disk.js';
import { processes } from './storage/processes.js';
import { host, schemes } from './storage/schemes.js';

export * from './index.js';

host.locate = placeOnDisk;
host.cache = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'gradwire');
downloads.hold = temporaryFile;
writers.current = processes;
schemes.set('file', (uri) => placeOnDisk(fileURLToPath(uri)));
