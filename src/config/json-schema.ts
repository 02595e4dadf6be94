import { z } from 'zod';
import { DESTINATIONS } from '../destinations/connectors.ts';
import { formatSettings } from '../formats/settings.ts';
import { fieldSchema } from '../prepare/field-settings.ts';
import { SOURCES } from '../sources/connectors.ts';
import * as parts from './schema.ts';

type JsonSchema = z.core.JSONSchema.BaseSchema;

function merged(...schemas: readonly z.ZodObject[]): z.ZodObject {
  return z.strictObject(Object.assign({}, ...schemas.map(({ shape }) => shape)));
}

function typed(type: string): z.ZodObject {
  return z.object({ type: z.literal(type) });
}

/** The whole file as one schema. The loader reads it in parts, because a sync's keys depend on its two ends. */
function wholeFile(): z.ZodObject {
  const [sources, destinations] = [Object.entries(SOURCES), Object.entries(DESTINATIONS)];
  const ownKeys = { files: merged(parts.filesSchema, formatSettings), query: parts.querySchema };
  const sync = parts.syncSchema.extend({
    from: z.union(sources.map(([, { selection, kind }]) => merged(parts.fromSchema, selection, ownKeys[kind]))),
    to: z.union(destinations.map(([, { target }]) => merged(parts.toSchema, target))),
    fields: z.record(z.string(), fieldSchema).optional(),
  });
  const named = (schema: z.ZodType): z.ZodType => z.record(parts.name, schema).optional();
  return parts.fileSchema.extend({
    smtp: parts.smtpSchema.optional(),
    monitoring: parts.monitoringSchema.optional(),
    api: parts.apiSchema.optional(),
    sources: named(z.union(sources.map(([type, { connection }]) => merged(connection, typed(type))))),
    destinations: named(
      z.union(destinations.map(([type, { connection }]) => merged(parts.destinationSchema, connection, typed(type)))),
    ),
    syncs: named(sync),
  });
}

/** Any text may be a reference, whose value an editor cannot know. */
function allowReferences({ jsonSchema }: { jsonSchema: JsonSchema }): void {
  const { type, pattern, format, enum: choices } = jsonSchema;
  if (type !== 'string' || !(pattern || format || choices)) return;
  // Editors differ in their formats and in their regular expressions. The loader checks exactly.
  const strict = choices ? { enum: choices } : { ...(pattern && !pattern.includes('\\p') && { pattern }) };
  for (const key of ['pattern', 'format', 'enum']) delete jsonSchema[key];
  if (Object.keys(strict).length > 0) jsonSchema.anyOf = [strict, { pattern: '\\$\\{' }];
}

/** For editors. Rules that relate one key to another are not in it. */
export function configJsonSchema(): JsonSchema {
  const options = { io: 'input', target: 'draft-7', unrepresentable: 'any', override: allowReferences } as const;
  return { title: 'headgate.yaml', ...z.toJSONSchema(wholeFile(), options) };
}
