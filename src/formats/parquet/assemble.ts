import { jsonOf, textOf, type Value } from '../../rows/value.ts';
import type { Cursor } from './cursor.ts';
import { annotationOf, leavesOf, type SchemaNode } from './schema.ts';

/** Reads a field's next value, and leaves each of its cursors at the one after. */
export type Read = () => Value;

type CursorOf = (leaf: SchemaNode) => Cursor;

function json(text: string): Value {
  return { kind: 'json', text };
}

function nextJson(read: Read): string {
  return jsonOf(read() ?? null);
}

function cursorsOf(field: SchemaNode, cursorOf: CursorOf): [Cursor, ...Cursor[]] {
  const [first = field, ...others] = leavesOf(field);
  return [cursorOf(first), ...others.map(cursorOf)];
}

/** A null or empty field still has one entry in each leaf below it. */
function pass(cursors: readonly Cursor[], value: Value): Value {
  for (const cursor of cursors) cursor.take();
  return value;
}

function repeated(field: SchemaNode, cursorOf: CursorOf, item: () => string, [open, close]: '[]' | '{}'): Read {
  const cursors = cursorsOf(field, cursorOf);
  const [first] = cursors;
  const empty = json(`${open}${close}`);
  return (): Value => {
    if (first.definition < field.definition) return pass(cursors, empty);
    const items = [item()];
    while (first.repetition === field.repetition) items.push(item());
    return json(`${open}${items.join(',')}${close}`);
  };
}

function listOf(field: SchemaNode, cursorOf: CursorOf, item: Read): Read {
  return repeated(field, cursorOf, () => nextJson(item), '[]');
}

/** Older writers leave out the wrapper around each element: see "Backward-compatibility rules" in LogicalTypes.md. */
function elementOf(list: SchemaNode, entry: SchemaNode, cursorOf: CursorOf): Read {
  const [only, ...others] = entry.children;
  const { name } = entry.element;
  const isElement = others.length > 0 || name === 'array' || name === `${list.element.name}_tuple`;
  return only && !isElement && only.element.repetition_type !== 'REPEATED'
    ? readerOf(only, cursorOf)
    : present(entry, cursorOf);
}

function mapOf(entry: SchemaNode, key: SchemaNode, value: SchemaNode | undefined, cursorOf: CursorOf): Read {
  const readKey = readerOf(key, cursorOf);
  const readValue = value ? readerOf(value, cursorOf) : (): null => null;
  return repeated(entry, cursorOf, () => `${JSON.stringify(textOf(readKey()))}:${nextJson(readValue)}`, '{}');
}

function structOf(field: SchemaNode, cursorOf: CursorOf): Read {
  const members = field.children.map((child) => ({
    label: `${JSON.stringify(child.element.name)}:`,
    read: readerOf(child, cursorOf),
  }));
  return (): Value => json(`{${members.map(({ label, read }) => label + nextJson(read)).join(',')}}`);
}

/** For a field that is known to be there. */
function present(field: SchemaNode, cursorOf: CursorOf): Read {
  const [entry, ...others] = field.children;
  if (entry === undefined) {
    const cursor = cursorOf(field);
    return (): Value => cursor.take();
  }
  if (others.length === 0 && entry.element.repetition_type === 'REPEATED') {
    const annotation = annotationOf(field);
    const [key, value, extra] = entry.children;
    if (annotation === 'LIST') return listOf(entry, cursorOf, elementOf(field, entry, cursorOf));
    if (annotation?.startsWith('MAP') && key && !extra) return mapOf(entry, key, value, cursorOf);
  }
  return structOf(field, cursorOf);
}

/** Writes nested values straight to JSON text. Objects in between would lose `__proto__` and the order of keys. */
export function readerOf(field: SchemaNode, cursorOf: CursorOf): Read {
  const read = present(field, cursorOf);
  const { repetition_type: kind } = field.element;
  if (kind === 'REPEATED') return listOf(field, cursorOf, read);
  if (kind === 'REQUIRED' || field.children.length === 0) return read;
  const cursors = cursorsOf(field, cursorOf);
  return (): Value => (cursors[0].definition < field.definition ? pass(cursors, null) : read());
}
