export const CATALOG = 'products';
export const CANVAS = '5f0c1a52-7d3e-4b8a-9c61-2e4f8a7b9d10';

interface SyncConfig {
  readonly from: {
    readonly source: string;
    readonly queue?: string;
    readonly folder?: string;
    readonly table?: string;
  };
  readonly to: object;
  readonly schedule?: object;
  readonly fields?: object;
  readonly notify?: object;
}

export type Syncs = Readonly<Record<string, SyncConfig>>;

const schedule = { cron: '0 8 * * *' };

function onEvents(dataType: string, to: object = {}): Syncs {
  return {
    [dataType]: {
      from: { source: 'lake', queue: dataType, folder: `${dataType}/` },
      to: { destination: 'braze', dataType, ...to },
      notify: { emails: ['data-team@example.com'] },
    },
  };
}

export const SYNCS: Syncs = {
  ...onEvents('attributes'),
  ...onEvents('events'),
  ...onEvents('purchases', { payload: 'columns' }),
  ...onEvents('catalog', { catalog: CATALOG, payload: 'columns' }),
  ...onEvents('canvas-triggers', { canvasId: CANVAS }),
  ...onEvents('user-deletes'),
  clicks: {
    from: { source: 'lake', folder: 'clicks/' },
    schedule,
    to: { destination: 'cdp', userIdField: 'user_id', eventNameField: 'event', primaryIdentifier: 'identity' },
  },
  customers: {
    from: { source: 'warehouse', table: 'customers' },
    schedule,
    // Snowflake spells names in upper case, and Braze's custom attributes keep their case.
    fields: { id: { as: 'external_id' }, title: { as: 'title' } },
    to: { destination: 'braze', dataType: 'attributes', payload: 'columns', changesOnly: true },
  },
  'closed-accounts': {
    from: { source: 'warehouse', table: 'closed_accounts' },
    schedule,
    to: { destination: 'braze', dataType: 'user-deletes' },
  },
};

export const POSTGRES_SYNCS: Syncs = {
  orders: {
    from: { source: 'lake', folder: 'orders/' },
    schedule,
    fields: { email: { mask: 'hash' } },
    to: { destination: 'pg', table: 'orders', mode: 'upsert', key: ['order_id'] },
  },
};
