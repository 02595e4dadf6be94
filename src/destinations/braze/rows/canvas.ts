import type { Problem } from '../../../fault.ts';
import { type Encoded, type Encoder, isProblem, type RowEncoder } from '../../../prepare/encoder.ts';
import type { Value } from '../../../rows/value.ts';
import type { Shape } from '../../shape.ts';
import type { Plan } from '../settings.ts';
import { bindMembers, type Member, type MembersReader, PayloadSource } from './columns.ts';
import { bindIdentifier, type IdentifierKind, identifierColumns } from './identifier.ts';
import { partExceedsBytes } from './payload.ts';
import { userEncoder } from './user-encoder.ts';

const KINDS: readonly IdentifierKind[] = ['external_id', 'user_alias'];
const COLUMNS = identifierColumns(KINDS);
const MAX_CONTEXT_BYTES = 51_200;

function memberOf(key: string, name: string): Member | undefined {
  return COLUMNS.includes(key) || key === 'updated_at' ? undefined : { name };
}

export function canvasEncoder({ target }: Plan): Encoder {
  const source = new PayloadSource(target, 'properties', (shape: Shape): MembersReader => bindMembers(shape, memberOf));
  return userEncoder({
    kinds: KINDS,
    source,
    readsBeside: (key: string): boolean => COLUMNS.includes(key),
    bind: (shape: Shape): RowEncoder => bindRow(shape, source),
  });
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
