import { Saved } from '../../shared/saved.js';

export const saved = new Saved('chat');
