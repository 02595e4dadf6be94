import type { Problem } from '../../../fault.ts';
import { type Encoded, type Encoder, isProblem, type RowEncoder, type Scan } from '../../../prepare/encoder.ts';
import { isUnconverted, toBoolean } from '../../../rows/coerce.ts';
import { columnKey, type Value } from '../../../rows/value.ts';
import { bindShape, missingColumn, Shape, showBody } from '../../shape.ts';
import type { CatalogField, Plan } from '../settings.ts';
import { checkItem, FIELD_TYPES } from './catalog-rules.ts';
import { bindMembers, type Member, type MembersReader, PayloadSource } from './columns.ts';
import { identifierText } from './identifier.ts';
import { joinMembers, membersOf } from './payload.ts';
import { conflict, isSame } from './track.ts';

/** The group of the items to remove. The others have none. */
export const DELETE_GROUP = 'delete';

const scan: Scan = {
  deletes: ({ group }: Encoded): boolean => group === DELETE_GROUP,
  // A broken row is a reject and deletes nothing, so it makes no other row unsafe.
  checkBroken: (): void => undefined,
};

export function catalogEncoder({ target, fields }: Plan): Encoder {
  const types = fields && new Map(fields.map(({ name, type }: CatalogField): [string, string] => [name, type]));
  const fieldOf = (name: string): CatalogField | undefined =>
    fields?.find((field: CatalogField): boolean => field.name === name) ??
    fields?.find((field: CatalogField): boolean => columnKey(field.name) === columnKey(name));
  const memberOf = (key: string, name: string): Member | undefined => {
    const field = fieldOf(name);
    if (key === 'id' || key === 'deleted' || (key === 'updated_at' && !field)) return undefined;
    const unsets = target.empty === 'unset' && target.mode === 'edit';
    return { name: field?.name ?? name, convert: field && FIELD_TYPES.get(field.type)?.convert, unsets };
  };
  const source = new PayloadSource(target, 'payload', (shape: Shape): MembersReader => bindMembers(shape, memberOf));
  const wants = (column: string): boolean => {
    const key = columnKey(column);
    return key === 'id' || key === 'deleted' || source.wants(key) || (source.fromColumns && fieldOf(key) !== undefined);
  };
  const bind = (shape: Shape): RowEncoder =>
    source.fromColumns && shape.has('deleted') && fieldOf('deleted')
      ? (): Problem => DELETED_IS_A_FIELD
      : bindRow(shape, source, types);

  return {
    wants,
    checkHeader(columns: readonly string[]): void {
      const shape = new Shape(columns);
      if (!shape.has('id')) throw missingColumn('ID column');
      source.checkHeader(shape);
    },
    bind: (columns: readonly string[]): RowEncoder => bindShape(columns, wants, bind),
    scan: (header: readonly string[] | undefined): Scan | undefined =>
      !header || new Shape(header).has('deleted') ? scan : undefined,
    show: (record: Encoded): string =>
      scan.deletes(record) ? `${record.body.slice(0, -1)},"deleted":true}` : showBody(record),
  };
}

const DELETED_IS_A_FIELD: Problem = {
  code: 'invalid_deleted',
  message:
    'The catalog has a field named "deleted", so the DELETED column could mean two things. Send this catalog a PAYLOAD column instead.',
};

function bindRow(shape: Shape, source: PayloadSource, types: ReadonlyMap<string, string> | undefined): RowEncoder {
  const readId = shape.cell('id');
  const readDeleted = shape.cell('deleted');
  const readPayload = source.bind(shape);
  return (cells: readonly Value[]): Encoded | Problem => {
    const id = itemId(readId(cells));
    if (typeof id !== 'string') return id;
    const deleted = toBoolean(readDeleted(cells));
    if (isUnconverted(deleted)) {
      return {
        code: 'invalid_deleted',
        message: 'DELETED is neither true nor false. Write true to remove the item, or leave it empty.',
      };
    }
    const own = `"id":"${id}"`;
    if (deleted) return { key: id, group: DELETE_GROUP, body: `{${own}}` };

    const payload = readPayload(cells);
    if (isProblem(payload)) return payload;
    if (!isSame('id', id, payload.value.id ?? id)) return conflict('id');
    return (
      checkItem(payload.value, types) ?? {
        key: id,
        group: '',
        body: `{${joinMembers(own, membersOf(payload, ['id']))}}`,
      }
    );
  };
}

function itemId(cell: Value): string | Problem {
  const id = identifierText(cell, 'id');
  if (id === undefined) return { code: 'missing_identifier', message: 'The row names no item. Give it an ID.' };
  if (typeof id !== 'string' || /^[\w-]{1,250}$/.test(id)) return id;
  return {
    code: 'invalid_identifier',
    message: 'ID may have only letters, digits, "-" and "_", and 250 at most. Change it.',
  };
}
