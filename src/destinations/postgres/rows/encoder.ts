import type { Problem } from '../../../fault.ts';
import type { Encoded, Encoder, RowEncoder, Scan } from '../../../prepare/encoder.ts';
import { columnKey, type Value } from '../../../rows/value.ts';
import { bindShape, isEmpty, type Shape, unnamedColumn } from '../../shape.ts';
import { type Cell, cellOf } from './cells.ts';
import { NULL, textOfField } from './copy-text.ts';
import { shown } from './names.ts';
import type { Loaded, Plan } from './plan.ts';

type CopyField = Loaded & Cell & { readonly isKey: boolean };

/** Finds nothing, but an input that cannot be read to its end then fails before a row is removed. */
const READ_THROUGH: Scan = { deletes: () => false, checkBroken: () => {} };

function bindFields(shape: Shape, fields: readonly CopyField[], { isAllText }: Plan): RowEncoder {
  const places = fields.map(({ source }) => shape.keys.indexOf(columnKey(source.name)));
  const unnamed = shape.keys.flatMap((key, index) => (key === '' ? [index] : []));
  return (cells: readonly Value[]): Encoded | Problem => {
    for (const index of unnamed) if (!isEmpty(cells[index])) return unnamedColumn(index);
    const texts = new Array<string>(fields.length + 1);
    let lacksValues = false;
    for (let index = 0; index < fields.length; index++) {
      const { name, type, toField, isKey } = fields[index] as CopyField;
      const value = cells[places[index] as number];
      const text = value === undefined || value === null || (value === '' && isAllText) ? NULL : toField(value);
      if (typeof text !== 'string')
        return { code: text.code, message: `Column ${shown(name)} (${type}): ${text.message}` };
      if (isKey && (text === NULL || text === '')) {
        return { code: 'null_key', message: `The key column ${shown(name)} is empty. Give the row a value for it.` };
      }
      texts[index] = text;
      lacksValues ||= value === undefined;
    }
    texts[fields.length] = lacksValues
      ? places.map((place) => (cells[place] === undefined ? '1' : '0')).join('')
      : NULL;
    return { key: '', group: '', body: texts.join('\t') };
  };
}

function jsonOfField(text: string, { isJson }: CopyField): string {
  if (text === NULL) return 'null';
  const value = textOfField(text);
  return isJson && !/^(?:NaN|-?Infinity)$/.test(value) ? value.replace(/[\r\n]\s*/g, '') : JSON.stringify(value);
}

/** Records need no key, because batches are written one at a time and in order. */
export function rowEncoder(plan: Plan): Encoder {
  const fields = plan.loaded.map(
    (column): CopyField => ({ ...column, ...cellOf(column, plan.isAllText), isKey: plan.key.includes(column.name) }),
  );
  // A CSV's header is found by the wanted names, and must be the one that the survey found, which wants them all.
  const ignored = new Set(plan.isAllText ? [] : plan.ignored.map(columnKey));
  const wants = (column: string): boolean => !ignored.has(columnKey(column));
  return {
    // The plan was made from this header.
    checkHeader: () => {},
    wants,
    bind: (columns) => bindShape(columns, wants, (shape) => bindFields(shape, fields, plan)),
    scan: () => (plan.readsFirst ? READ_THROUGH : undefined),
    show({ body }: Encoded): string {
      const texts = body.split('\t');
      const absent = texts.pop() as string;
      const members = texts.flatMap((text, index) => {
        const field = fields[index] as CopyField;
        return absent[index] === '1' ? [] : `${JSON.stringify(field.name)}:${jsonOfField(text, field)}`;
      });
      return `{${members.join(',')}}`;
    },
  };
}
