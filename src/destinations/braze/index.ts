import type { Comparer } from '../../changes/comparer.ts';
import type { Encoder } from '../../prepare/encoder.ts';
import type { Destination, DestinationConnector, Traits } from '../destination.ts';
import { attributesEncoder } from './rows/attributes.ts';
import { canvasEncoder } from './rows/canvas.ts';
import { catalogEncoder } from './rows/catalog.ts';
import { deletesEncoder } from './rows/deletes.ts';
import { eventsEncoder, purchasesEncoder } from './rows/events.ts';
import { type Connection, connection, type DataType, type Plan, type Target, target } from './settings.ts';

const ENCODERS: Record<DataType, (plan: Plan) => Encoder> = {
  attributes: attributesEncoder,
  events: eventsEncoder,
  purchases: purchasesEncoder,
  catalog: catalogEncoder,
  'canvas-triggers': canvasEncoder,
  'user-deletes': deletesEncoder,
};

function holdsState(dataType: DataType): boolean {
  return dataType === 'attributes' || dataType === 'catalog';
}

export const braze: DestinationConnector<Connection, Target, Plan> = {
  connection,
  target,
  traits: ({ dataType, changesOnly }: Target): Traits => ({
    changesOnly,
    identifiers: dataType === 'catalog' ? ['id'] : ['external_id', 'alias_name', 'braze_id', 'email', 'phone'],
    repeatIsHarmless: holdsState(dataType),
    orderMatters: holdsState(dataType),
    guardsPast: !holdsState(dataType),
    contactsPeople: dataType === 'canvas-triggers',
    deletes: dataType === 'user-deletes' || dataType === 'catalog',
    hasSchema: dataType === 'catalog',
  }),
  offlinePlan: (target: Target): Plan => ({ target }),
  encoder: (plan: Plan): Encoder => ENCODERS[plan.target.dataType](plan),
  async comparer(connection: Connection | undefined, target: Target): Promise<Comparer | undefined> {
    if (target.dataType !== 'attributes' && target.dataType !== 'user-deletes') return undefined;
    return (await import('./changes.ts')).brazeComparer(connection, target);
  },
  async connect(connection: Connection, target: Target): Promise<Destination<Plan>> {
    const { openDestination } = await import('./api/destination.ts');
    return openDestination(connection, target);
  },
};
