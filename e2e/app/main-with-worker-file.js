import { init } from 'gradwire';
import worker from 'gradwire/worker.js?url';

init({ worker, threads: 3 }).then(() => import('./main.js'));
