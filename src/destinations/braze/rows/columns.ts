import { Fault, type Problem } from '../../../fault.ts';
import { type Coerced, isUnconverted } from '../../../rows/coerce.ts';
import { jsonOf, textOf, type Value } from '../../../rows/value.ts';
import { isEmpty, missingColumn, type Reader, type Shape, unnamedColumn } from '../../shape.ts';
import type { Target } from '../settings.ts';
import { joinMembers, type Payload, parsePayload, quoted } from './payload.ts';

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

/** Reads a row's data columns as a list of JSON members. */
export function bindMembers(shape: Shape, memberOf: MemberOf): Reader<string | Problem> {
  const members = shape.keys.flatMap((key: string, index: number): (Member & { index: number; label: string })[] => {
    const member = memberOf(key, shape.columns[index]?.trim() ?? key);
    return member ? [{ ...member, index, label: `${JSON.stringify(member.name)}:` }] : [];
  });
  return (cells: readonly Value[]): string | Problem => {
    let text = '';
    for (const { name, convert, unsets, index, label } of members) {
      const cell = cells[index];
      if (cell === undefined) continue;
      if (isEmpty(cell)) {
        if (unsets && name !== '') text = joinMembers(text, `${label}null`);
        continue;
      }
      if (name === '') return unnamedColumn(index);
      const value = convert ? convert(cell) : cell;
      if (isUnconverted(value)) return { code: value.code, message: `${quoted(name)}: ${value.message}` };
      text = joinMembers(text, label + jsonOf(value ?? null));
    }
    return text;
  };
}

/** Where a data type's payload comes from: one column of JSON or, under `payload: columns`, the ordinary ones. */
export class PayloadSource {
  readonly fromColumns: boolean;
  readonly #key: string;
  readonly #name: string;
  readonly #bindColumns: (shape: Shape) => Reader<string | Problem>;

  constructor(target: Target, key: 'payload' | 'properties', bindColumns: (shape: Shape) => Reader<string | Problem>) {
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
      const members = readMembers(cells);
      return typeof members === 'string' ? parsePayload(`{${members}}`, 'The row') : members;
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
