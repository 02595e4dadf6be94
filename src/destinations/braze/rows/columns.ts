import { Fault, type Problem } from '../../../fault.ts';
import { type Coerced, isUnconverted } from '../../../rows/coerce.ts';
import { jsonOf, parsedOf, textOf, type Value } from '../../../rows/value.ts';
import { isEmpty, missingColumn, type Reader, type Shape, unnamedColumn } from '../../shape.ts';
import type { Target } from '../settings.ts';
import { joinMembers, MAX_PAYLOAD_BYTES, type Payload, parsePayload, payloadOf, quoted } from './payload.ts';

export type Convert = (cell: Value) => Coerced;

/** What a column becomes under `payload: columns`. */
export interface Member {
  readonly name: string;
  /** Without it, the cell keeps its own type. */
  readonly convert?: Convert | undefined;
  /** Whether an empty cell is sent as null. */
  readonly unsets?: boolean;
}

/** Gets a column's key and its trimmed name. Gives `undefined` for a column that is not data. */
type MemberOf = (key: string, name: string) => Member | undefined;

export const asText: Convert = textOf;

/** Gives a row's data columns as a list of JSON members, and sets them in `object` too, which spares parsing that. */
export type MembersReader = (cells: readonly Value[], object: Record<string, unknown>) => string | Problem;

function set(object: Record<string, unknown>, name: string, value: unknown): void {
  if (name === '__proto__') Object.defineProperty(object, name, { value, enumerable: true });
  else object[name] = value;
}

export function bindMembers(shape: Shape, memberOf: MemberOf): MembersReader {
  const members = shape.keys.flatMap((key: string, index: number): (Member & { index: number; label: string })[] => {
    const member = memberOf(key, shape.columns[index]?.trim() ?? key);
    return member ? [{ ...member, index, label: `${JSON.stringify(member.name)}:` }] : [];
  });
  return (cells: readonly Value[], object: Record<string, unknown>): string | Problem => {
    let text = '';
    for (const { name, convert, unsets, index, label } of members) {
      const cell = cells[index];
      const isBlank = isEmpty(cell);
      if (cell === undefined || (isBlank && (!unsets || name === ''))) continue;
      if (name === '') return unnamedColumn(index);
      const value = (isBlank ? null : convert ? convert(cell) : cell) ?? null;
      if (isUnconverted(value)) return { code: value.code, message: `${quoted(name)}: ${value.message}` };
      text = joinMembers(text, label + jsonOf(value));
      // A longer row is refused for its size, and parsing it could take seconds.
      if (text.length <= MAX_PAYLOAD_BYTES) set(object, name, parsedOf(value));
    }
    return text;
  };
}

/** Where a data type's payload comes from: one column of JSON or, under `payload: columns`, the ordinary ones. */
export class PayloadSource {
  readonly fromColumns: boolean;
  readonly #key: string;
  readonly #name: string;
  readonly #bindColumns: (shape: Shape) => MembersReader;

  constructor(target: Target, key: 'payload' | 'properties', bindColumns: (shape: Shape) => MembersReader) {
    this.fromColumns = target.payload === 'columns';
    this.#key = key;
    this.#name = key.toUpperCase();
    this.#bindColumns = bindColumns;
  }

  wants(key: string): boolean {
    return this.fromColumns ? key !== 'updated_at' : key === this.#key;
  }

  checkHeader(shape: Shape): void {
    if (this.fromColumns !== shape.has(this.#key)) return;
    if (!this.fromColumns) throw missingColumn(`${this.#name} column`, `, ${USE_COLUMNS}`);
    const { code, message } = this.#misfit();
    throw new Fault('fail', code, message);
  }

  bind(shape: Shape): Reader<Payload | Problem> {
    if (this.fromColumns === shape.has(this.#key)) return (): Problem => this.#misfit();
    if (!this.fromColumns) {
      const read = shape.cell(this.#key);
      return (cells: readonly Value[]): Payload | Problem => parsePayload(read(cells), this.#name);
    }
    const readMembers = this.#bindColumns(shape);
    return (cells: readonly Value[]): Payload | Problem => {
      const object = {};
      const members = readMembers(cells, object);
      return typeof members === 'string' ? payloadOf(`{${members}}`, object, 'The row') : members;
    };
  }

  #misfit(): Problem {
    if (!this.fromColumns)
      return { code: 'missing_payload', message: `The row has no ${this.#name}. Add it, ${USE_COLUMNS}.` };
    return {
      code: 'unexpected_payload',
      message: `There is a ${this.#name} column, but the sync has \`payload: columns\`. Remove that setting, or drop or rename the column under \`fields\`.`,
    };
  }
}

const USE_COLUMNS = 'or set `payload: columns` under `to` to build it from the other columns';
