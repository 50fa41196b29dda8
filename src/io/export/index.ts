export { saveModel } from './save-model.js';
