import type { Problem } from '../../fault.ts';
import type { Encoded, Encoder, RowEncoder } from '../../prepare/encoder.ts';
import { columnKey, jsonOf, textOf, type Value } from '../../rows/value.ts';
import {
  bindShape,
  isEmpty,
  isTextOrNumber,
  missingColumn,
  type Reader,
  Shape,
  showBody,
  unnamedColumn,
} from '../shape.ts';
import type { Target } from './settings.ts';

/** The settings that name the two mandatory columns, and what each holds, as reject codes call it. */
const MANDATORY = { userIdField: 'identifier', eventNameField: 'event_name' } as const;
type Mandatory = keyof typeof MANDATORY;
const SETTINGS = Object.keys(MANDATORY) as Mandatory[];

interface Property {
  readonly index: number;
  readonly name: string;
  readonly label: string;
}

export function eventEncoder(target: Target): Encoder {
  const wants = (): boolean => true;
  return {
    wants,
    checkHeader(columns: readonly string[]): void {
      const shape = new Shape(columns);
      for (const setting of SETTINGS) {
        if (shape.has(columnKey(target[setting]))) continue;
        throw missingColumn(`column ${JSON.stringify(target[setting])}`, `, or correct \`${setting}\` under \`to\``);
      }
    },
    bind: (columns: readonly string[]): RowEncoder =>
      bindShape(columns, wants, (shape: Shape): RowEncoder => bindEvent(shape, target)),
    show: showBody,
  };
}

function bindEvent(shape: Shape, target: Target): RowEncoder {
  const readUser = bindMandatory(shape, target, 'userIdField');
  const readName = bindMandatory(shape, target, 'eventNameField');
  const readProperties = bindProperties(shape, target);
  const identifierLabel = `${JSON.stringify(target.primaryIdentifier)}:`;
  return (cells: readonly Value[]): Encoded | Problem => {
    const user = readUser(cells);
    if (typeof user !== 'string') return user;
    const name = readName(cells);
    if (typeof name !== 'string') return name;
    const properties = readProperties(cells, user);
    if (!Array.isArray(properties)) return properties;
    const identifier = identifierLabel + JSON.stringify(user);
    if (target.identifierInProperties) properties.push(identifier);
    return {
      // A request carries no event time, so the order of arrival is the only one that the CDP sees.
      key: target.userOrder === 'keep' ? user : '',
      group: '',
      body: `{"type":"${target.eventType}","eventname":${JSON.stringify(name)},${identifier},"properties":{${properties.join(',')}}}`,
    };
  };
}

function bindMandatory(shape: Shape, target: Target, setting: Mandatory): Reader<string | Problem> {
  const read = shape.cell(columnKey(target[setting]));
  const column = `${JSON.stringify(target[setting])} (the sync's \`${setting}\`)`;
  const missing = { code: `missing_${MANDATORY[setting]}`, message: `The row has no value in ${column}. Give it one.` };
  const invalid = {
    code: `invalid_${MANDATORY[setting]}`,
    message: `${column} is neither text nor a number. Write it as text.`,
  };
  return (cells: readonly Value[]): string | Problem => {
    const cell = read(cells);
    if (isEmpty(cell)) return missing;
    return isTextOrNumber(cell) ? textOf(cell) : invalid;
  };
}

/** Reads the other columns as JSON members. They are written as text, so that no name is special and no digit is lost. */
function bindProperties(shape: Shape, target: Target): (cells: readonly Value[], user: string) => string[] | Problem {
  const mandatory = SETTINGS.map((setting: Mandatory): string => columnKey(target[setting]));
  const properties = shape.columns.flatMap((column: string, index: number): Property[] => {
    const name = column.trim();
    return mandatory.includes(columnKey(column)) ? [] : [{ index, name, label: `${JSON.stringify(name)}:` }];
  });
  const copiedName = target.identifierInProperties ? target.primaryIdentifier : undefined;
  return (cells: readonly Value[], user: string): string[] | Problem => {
    const members: string[] = [];
    for (const { index, name, label } of properties) {
      const cell = cells[index];
      if (name === '') {
        if (!isEmpty(cell)) return unnamedColumn(index);
      } else if (name === copiedName) {
        if (!isEmpty(cell) && textOf(cell) !== user) return identifierConflict(name);
      } else if (cell !== undefined) {
        members.push(label + jsonOf(cell));
      }
    }
    return members;
  };
}

function identifierConflict(column: string): Problem {
  return {
    code: 'identifier_conflict',
    message: `${JSON.stringify(column)} differs from the user's id, which \`identifierInProperties\` sends under that name. Rename or drop the column under \`fields\`.`,
  };
}
