export { fileWorkflow } from './file.ts';
export { syncWorkflow } from './sync.ts';
