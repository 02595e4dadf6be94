export { fileWorkflow } from './file.ts';
export { scheduledWorkflow } from './scheduled.ts';
export { syncWorkflow } from './sync.ts';
