import type { Problem } from '../../../fault.ts';
import { jsonOf, textOf, type Value } from '../../../rows/value.ts';
import { isEmpty, isTextOrNumber, missingColumn, type Reader, type Shape } from '../../shape.ts';
import { exceedsBytes } from './payload.ts';

export type IdentifierKind = 'external_id' | 'user_alias' | 'braze_id' | 'email' | 'phone';

export interface Identifier {
  readonly kind: IdentifierKind;
  /** The value as Braze takes it. */
  readonly json: string;
  /** The order key. */
  readonly key: string;
}

const MAX_EXTERNAL_ID_BYTES = 987;

export function identifierColumns(kinds: readonly IdentifierKind[]): string[] {
  return kinds.flatMap((kind: IdentifierKind): string[] =>
    kind === 'user_alias' ? ['alias_name', 'alias_label'] : [kind],
  );
}

function describe(kinds: readonly IdentifierKind[]): string {
  return kinds.join(', ').replace('user_alias', 'alias_name+alias_label').toUpperCase().replace('+', ' with ');
}

export function requireIdentifier(shape: Shape, kinds: readonly IdentifierKind[]): void {
  const isPresent = (kind: IdentifierKind): boolean =>
    identifierColumns([kind]).every((column: string): boolean => shape.has(column));
  if (!kinds.some(isPresent)) throw missingColumn(`identifier column (one of ${describe(kinds)})`);
}

/** Text and numbers can identify. Gives `undefined` for an empty cell. */
export function identifierText(cell: Value, column: string): string | undefined | Problem {
  if (isEmpty(cell)) return undefined;
  if (isTextOrNumber(cell)) return textOf(cell);
  return invalid(`${column.toUpperCase()} is neither text nor a number. Write it as text.`);
}

function invalid(message: string): Problem {
  return { code: 'invalid_identifier', message };
}

export function isContact(kind: IdentifierKind): boolean {
  return kind === 'email' || kind === 'phone';
}

/** `kinds` lists email and phone last: they identify only a row that has nothing else. */
export function bindIdentifier(shape: Shape, kinds: readonly IdentifierKind[]): Reader<Identifier | Problem> {
  const candidates = kinds
    .map((kind: IdentifierKind): Candidate => ({ kind, column: kind === 'user_alias' ? 'alias_name' : kind }))
    .filter(({ column }: Candidate): boolean => shape.has(column))
    .map((candidate: Candidate): Candidate & { read: Reader<Value> } => ({
      ...candidate,
      read: shape.cell(candidate.column),
    }));
  const readLabel = shape.cell('alias_label');
  const missing = { code: 'missing_identifier', message: `The row names no user. Give it one of ${describe(kinds)}.` };

  return (cells: readonly Value[]): Identifier | Problem => {
    let found: Identifier | undefined;
    for (const { kind, column, read } of candidates) {
      if (found && isContact(kind)) break;
      const text = identifierText(read(cells), column);
      if (text === undefined) continue;
      if (typeof text !== 'string') return text;
      if (found) {
        return {
          code: 'multiple_identifiers',
          message: `The row has both ${describe([found.kind])} and ${describe([kind])}. Keep one.`,
        };
      }
      const identifier = kind === 'user_alias' ? alias(text, readLabel(cells)) : single(kind, text);
      if ('code' in identifier) return identifier;
      found = identifier;
    }
    return found ?? missing;
  };
}

interface Candidate {
  readonly kind: IdentifierKind;
  readonly column: string;
}

function alias(name: string, labelCell: Value): Identifier | Problem {
  const label = identifierText(labelCell, 'alias_label');
  if (label === undefined)
    return { code: 'incomplete_alias', message: 'ALIAS_NAME has no ALIAS_LABEL. Give the row both.' };
  if (typeof label !== 'string') return label;
  const json = JSON.stringify({ alias_name: name, alias_label: label });
  return { kind: 'user_alias', json, key: `user_alias:${json}` };
}

function single(kind: IdentifierKind, cell: string): Identifier | Problem {
  const text = isContact(kind) ? cell.trim() : cell;
  if (kind === 'external_id' && exceedsBytes(text, MAX_EXTERNAL_ID_BYTES)) {
    return invalid(`EXTERNAL_ID is over Braze's limit of ${MAX_EXTERNAL_ID_BYTES} bytes. Use a shorter one.`);
  }
  if (kind === 'email' && !/^[^\s@]+@[^\s@]+$/.test(text)) return invalid('EMAIL is not an email address. Correct it.');
  return { kind, json: jsonOf(text), key: `${kind}:${kind === 'email' ? text.toLowerCase() : text}` };
}
