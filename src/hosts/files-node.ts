// In Node, a name without a scheme is a path.

import { homedir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { downloads } from '../io/http/backend.js';
import { host, schemes } from '../io/schemes.js';
import { writers } from '../io/storage/claims.js';
import { placeOnDisk, temporaryFile } from '../io/storage/disk.js';
import { processes } from '../io/storage/processes.js';

host.locate = placeOnDisk;
host.cache = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'gradwire');
downloads.hold = temporaryFile;
writers.current = processes;
schemes.set('file', (uri) => placeOnDisk(fileURLToPath(uri)));
