import { hash } from 'node:crypto';
import { Fault } from '../fault.ts';
import type { Row } from '../rows/input.ts';
import { columnKey, jsonObjectOf, textOf, type Value } from '../rows/value.ts';
import type { Field, Fields } from './field-settings.ts';

export interface FieldsPlan {
  readonly fields: Fields;
  readonly hashSalt: string;
  /** The rows are stored rejects: their dropped cells are gone, and their masked cells are marked as such. */
  readonly isReplay: boolean;
}

const STORED_HASH = /^\{"masked":"([A-Za-z0-9+/]{43}=)"\}$/;

/** The hash in a stored reject's cell, if the cell is one that was masked. */
export function storedHash(value: Value): string | undefined {
  return typeof value === 'object' && value?.kind === 'json' ? STORED_HASH.exec(value.text)?.[1] : undefined;
}

/** Null, absent and empty stay as they are: a hash would turn "no value" into one. */
export function masked(value: Value, salt: string): Value {
  const text = textOf(value);
  return text === '' ? value : hash('sha256', text + salt, 'base64');
}

export function concealedFields({ fields }: FieldsPlan): Field[] {
  return [...fields.values()].filter(({ drop, mask }) => drop || mask);
}

/** The row as one JSON object that may be stored. A hash is marked, so that a replay does not hash it again. */
export function storableCells({ columns, cells }: Pick<Row, 'columns' | 'cells'>, plan: FieldsPlan): string {
  const concealed = columns.map((column, index): Value => {
    const field = plan.fields.get(columnKey(column));
    const cell = cells[index];
    if (field?.drop) return undefined;
    if (!field?.mask || textOf(cell) === '' || (plan.isReplay && storedHash(cell))) return cell;
    return { kind: 'json', text: `{"masked":"${masked(cell, plan.hashSalt)}"}` };
  });
  return jsonObjectOf(columns, concealed);
}

/** Fails unless every concealed field is a column somewhere, because under a new name it would go out in clear. */
export async function requireConcealed(
  plan: FieldsPlan,
  shapes: AsyncIterable<readonly string[]> | Iterable<readonly string[]>,
): Promise<void> {
  const unseen = new Map(concealedFields(plan).map((field) => [columnKey(field.name), field]));
  if (unseen.size === 0 || plan.isReplay) return;
  let isEmpty = true;
  for await (const columns of shapes) {
    isEmpty &&= columns.length === 0;
    for (const column of columns) unseen.delete(columnKey(column));
    if (unseen.size === 0) return;
  }
  if (isEmpty) return;
  const names = [...unseen.values()].map(({ name }) => name).join(', ');
  throw new Fault(
    'fail',
    'concealed_field_missing',
    `\`fields\` masks or drops ${names}, but the file has no such column. Nothing was sent, in case it was renamed. Correct \`fields\` or the file.`,
  );
}
