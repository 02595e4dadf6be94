import type { SchemaElement, SchemaTree } from 'hyparquet';
import type { ColumnType } from '../../rows/column-type.ts';
import { MAX_DEPTH, refusal, TOO_DEEP } from '../limits.ts';
import { unsupported } from './faults.ts';
import { handlingOf, type ToValue } from './values.ts';

/** A node of the schema, with the levels that its values have in the file. */
export interface SchemaNode {
  readonly element: SchemaElement;
  readonly children: readonly SchemaNode[];
  /** The top-level column that it belongs to. */
  readonly column: string;
  /** The definition level from which the field is present. */
  readonly definition: number;
  readonly repetition: number;
  /** For a leaf, its place among a row group's column chunks. */
  readonly chunk: number;
}

export function fieldsOf(root: SchemaTree): SchemaNode[] {
  let leaves = 0;
  const fieldOf = (
    { element, children, path }: SchemaTree,
    parent: Pick<SchemaNode, 'definition' | 'repetition'>,
  ): SchemaNode => {
    if (path.length > MAX_DEPTH) throw refusal(TOO_DEEP);
    const levels = {
      definition: parent.definition + Number(element.repetition_type !== 'REQUIRED'),
      repetition: parent.repetition + Number(element.repetition_type === 'REPEATED'),
    };
    const chunk = element.type === undefined || children.length > 0 ? -1 : leaves++;
    return {
      element,
      ...levels,
      chunk,
      column: path[0] ?? '',
      children: children.map((child) => fieldOf(child, levels)),
    };
  };
  return root.children.map((child) => fieldOf(child, { definition: 0, repetition: 0 }));
}

export function annotationOf({ element }: SchemaNode): string | undefined {
  return element.logical_type?.type ?? element.converted_type;
}

function unsupportedType(field: SchemaNode): Error {
  return unsupported(
    `Column ${JSON.stringify(field.column)} holds the type ${annotationOf(field) ?? 'empty struct'}`,
    'Cast it to text or JSON in the export, or drop it in `fields`.',
  );
}

export function leavesOf(field: SchemaNode): SchemaNode[] {
  if (field.chunk >= 0) return [field];
  if (field.children.length === 0 || annotationOf(field) === 'VARIANT') throw unsupportedType(field);
  return field.children.flatMap(leavesOf);
}

export function convertOf(leaf: SchemaNode): ToValue {
  const handling = handlingOf(leaf.element);
  if (handling === 'unsupported') throw unsupportedType(leaf);
  return handling[1];
}

/** A type that cannot be read is refused only once its column is wanted. */
export function columnTypeOf(field: SchemaNode): ColumnType {
  if (field.chunk < 0 || field.repetition > 0) return 'json';
  const handling = handlingOf(field.element);
  return handling === 'unsupported' ? 'text' : handling[0];
}
