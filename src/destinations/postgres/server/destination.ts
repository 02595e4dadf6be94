import type { RowSet } from '../../../deliver/row-set.ts';
import type { Writer } from '../../../deliver/writer.ts';
import type { Survey, Surveyor } from '../../../rows/column-type.ts';
import type { Destination, Load } from '../../destination.ts';
import { type Plan, planOf } from '../rows/plan.ts';
import type { TableDefinition } from '../rows/table.ts';
import type { Connection, Target } from '../settings.ts';
import { readTable } from './catalog.ts';
import { checkAccess, requireServer } from './check.ts';
import { CheckpointRow } from './checkpoint.ts';
import { Database, tableSql, takeTurn } from './database.ts';
import { requireSuitable, shapeTable, systemColumnsOf, tellOfNewFields } from './shaping.ts';
import { TableWriter } from './writer.ts';

interface Sight {
  readonly table: TableDefinition | undefined;
  readonly input: Survey;
  readonly reference: Survey | undefined;
}

export function openDestination({ url }: Connection, target: Target): Destination<Plan> {
  const database = new Database(url);

  /** The server comes first, so that an outage does not have the input read again and again. */
  async function look(surveyor: Surveyor, signal: AbortSignal): Promise<Sight> {
    const table = await database.transaction(signal, async (client) => {
      await requireServer(client);
      return readTable(client, target);
    });
    if (table) requireSuitable(target, table);
    return { table, input: await surveyor.input(), reference: table ? undefined : await surveyor.reference() };
  }

  async function open(load: Load, signal: AbortSignal): Promise<{ plan: Plan; writer: Writer }> {
    const replaces = target.onFileChange === 'replace';
    const { input, reference } = await look(load.surveyor, signal);
    const checkpoint = new CheckpointRow(target, load);
    const { committed, isAllText, readsFirst } = await database.transaction(
      signal,
      async (client) => ({
        ...(await checkpoint.claim(client, input.isAllText)),
        readsFirst: replaces && (await checkpoint.earlierRuns(client)).length > 0,
      }),
      checkpoint.label,
    );
    const shaped = await database.transaction(
      signal,
      async (client) => {
        // Another file may have created or widened the table since the look.
        await takeTurn(client, 'shape', tableSql(target));
        const table = await readTable(client, target);
        const plan = { ...planOf(target, table, input, reference), isAllText, readsFirst };
        // An input without rows would make every column text.
        const system = input.isBlank ? systemColumnsOf(table) : await shapeTable(client, target, table, plan);
        await tellOfNewFields(load, target, plan);
        return { plan, system, hasRowSecurity: table?.hasRowSecurity ?? false };
      },
      checkpoint.label,
    );
    const stamp = { _file: load.file, _modified: checkpoint.modified, _run: checkpoint.firstRun };
    const layout = { ...shaped, table: tableSql(target), stamp };
    return { plan: shaped.plan, writer: new TableWriter({ database, target, load, checkpoint, layout, committed }) };
  }

  return {
    identity: `postgres ${database.name} ${tableSql(target)}`,
    async plan(surveyor: Surveyor, signal: AbortSignal): Promise<Plan> {
      const { table, input, reference } = await look(surveyor, signal);
      return planOf(target, table, input, reference);
    },
    open,
    async committed(load: Load, signal: AbortSignal): Promise<RowSet> {
      const checkpoint = new CheckpointRow(target, load);
      return (await database.transaction(signal, (client) => checkpoint.claim(client, false), checkpoint.label))
        .committed;
    },
    check: (signal) => checkAccess(database, target, signal),
    close: () => database.close(),
  };
}
