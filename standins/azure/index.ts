export { type Azurite, startAzurite } from './azurite.ts';
export { type Entra, startEntra } from './entra.ts';
export { EventGrid } from './event-grid.ts';
export { type RoleGuard, startRoleGuard } from './role-guard.ts';
