import type { Encoder, RowEncoder } from '../../../prepare/encoder.ts';
import { columnKey } from '../../../rows/value.ts';
import { bindShape, Shape, showBody } from '../../shape.ts';
import type { PayloadSource } from './columns.ts';
import { type IdentifierKind, requireIdentifier } from './identifier.ts';

interface UserRows {
  readonly kinds: readonly IdentifierKind[];
  readonly source: PayloadSource;
  /** Whether a column is read although it is no part of the payload. */
  readsBeside(key: string): boolean;
  /** Is called once the identifier and the payload have been found. */
  checkHeader?(shape: Shape): void;
  bind(shape: Shape): RowEncoder;
}

/** For the data types whose rows name a user and carry a payload. */
export function userEncoder({ kinds, source, readsBeside, checkHeader, bind }: UserRows): Encoder {
  const wants = (column: string): boolean => readsBeside(columnKey(column)) || source.wants(columnKey(column));
  return {
    wants,
    checkHeader(columns: readonly string[]): void {
      const shape = new Shape(columns);
      requireIdentifier(shape, kinds);
      source.checkHeader(shape);
      checkHeader?.(shape);
    },
    bind: (columns: readonly string[]): RowEncoder => bindShape(columns, wants, bind),
    show: showBody,
  };
}
