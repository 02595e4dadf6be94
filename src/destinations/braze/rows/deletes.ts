import { Fault, type Problem } from '../../../fault.ts';
import { type Encoded, type Encoder, isProblem, type RowEncoder, type Scan } from '../../../prepare/encoder.ts';
import { columnKey, type Value } from '../../../rows/value.ts';
import { bindShape, Shape } from '../../shape.ts';
import { bindIdentifier, type IdentifierKind, identifierColumns, requireIdentifier } from './identifier.ts';

const KINDS: readonly IdentifierKind[] = ['external_id', 'user_alias', 'braze_id'];
const COLUMNS = [...identifierColumns(KINDS), 'payload'];

/** The word as a key, however it is quoted, and even where the line ends inside the key. */
const PAYLOAD_KEY = /(?<![\w-])payload\s*(?:[\\"':]|$)/i;

function payloadFault(): Fault {
  return new Fault(
    'fail',
    'payload_in_deletes',
    'The input has a PAYLOAD column or key, so it looks like updates, not users to delete. Move it to the right sync or, to delete these users, remove PAYLOAD.',
  );
}

function refusePayload(columns: readonly string[]): void {
  if (new Shape(columns).has('payload')) throw payloadFault();
}

const scan: Scan = {
  deletes: (): boolean => true,
  checkBroken(raw: string): void {
    const unescaped = raw.replace(/\\u([\da-f]{4})/gi, (_: string, hex: string): string =>
      String.fromCharCode(Number.parseInt(hex, 16)),
    );
    if (PAYLOAD_KEY.test(unescaped)) throw payloadFault();
  },
};

/** A record's group is the request's key for its kind of identifier, since Braze takes one kind at a time. */
export function deletesEncoder(): Encoder {
  const wants = (column: string): boolean => COLUMNS.includes(columnKey(column));
  return {
    wants,
    checkHeader(columns: readonly string[]): void {
      refusePayload(columns);
      requireIdentifier(new Shape(columns), KINDS);
    },
    bind(columns: readonly string[]): RowEncoder {
      refusePayload(columns);
      return bindShape(columns, wants, bindRow);
    },
    scan: (): Scan => scan,
    show: ({ group, body }: Encoded): string => `{"${group}":[${body}]}`,
  };
}

function bindRow(shape: Shape): RowEncoder {
  const readUser = bindIdentifier(shape, KINDS);
  return (cells: readonly Value[]): Encoded | Problem => {
    const user = readUser(cells);
    if (isProblem(user)) return user;
    return { key: user.key, group: user.kind === 'user_alias' ? 'user_aliases' : `${user.kind}s`, body: user.json };
  };
}
