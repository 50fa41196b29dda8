import { init } from 'gradwire';
import worker from 'gradwire/worker.js?url';

init({ worker }).then(() => import('./main.js'));
