import type { Problem } from '../../../fault.ts';
import { type Encoded, type Encoder, isProblem, type RowEncoder } from '../../../prepare/encoder.ts';
import { columnKey, type Value } from '../../../rows/value.ts';
import { bindShape, type Reader, Shape, showBody } from '../../shape.ts';
import type { Plan } from '../settings.ts';
import { bindMembers, type Member, PayloadSource } from './columns.ts';
import { bindIdentifier, type IdentifierKind, identifierColumns, requireIdentifier } from './identifier.ts';
import { partExceedsBytes } from './payload.ts';

const KINDS: readonly IdentifierKind[] = ['external_id', 'user_alias'];
const COLUMNS = identifierColumns(KINDS);
const MAX_CONTEXT_BYTES = 51_200;

function memberOf(key: string, name: string): Member | undefined {
  return COLUMNS.includes(key) || key === 'updated_at' ? undefined : { name };
}

export function canvasEncoder({ target }: Plan): Encoder {
  const source = new PayloadSource(
    target,
    'properties',
    (shape: Shape): Reader<string | Problem> => bindMembers(shape, memberOf),
  );
  const wants = (column: string): boolean => COLUMNS.includes(columnKey(column)) || source.wants(columnKey(column));
  return {
    wants,
    checkHeader(columns: readonly string[]): void {
      const shape = new Shape(columns);
      requireIdentifier(shape, KINDS);
      source.checkHeader(shape);
    },
    bind: (columns: readonly string[]): RowEncoder =>
      bindShape(columns, wants, (shape: Shape): RowEncoder => bindRow(shape, source)),
    show: showBody,
  };
}

function bindRow(shape: Shape, source: PayloadSource): RowEncoder {
  const readUser = bindIdentifier(shape, KINDS);
  const readContext = source.bind(shape);
  return (cells: readonly Value[]): Encoded | Problem => {
    const user = readUser(cells);
    if (isProblem(user)) return user;
    const context = readContext(cells);
    if (isProblem(context)) return context;
    if (partExceedsBytes(context, context.value, MAX_CONTEXT_BYTES)) {
      return { code: 'value_too_large', message: 'The properties are over 50 KB. Send fewer.' };
    }
    const name = user.kind === 'external_id' ? 'external_user_id' : user.kind;
    return { key: user.key, group: '', body: `{"${name}":${user.json},"context":${context.text}}` };
  };
}
