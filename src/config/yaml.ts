import { readFileSync } from 'node:fs';
import { type Document, LineCounter, parseDocument } from 'yaml';
import { UsageError } from '../fault.ts';

function valuesOf(file: string, document: Document): unknown {
  try {
    return document.toJS() ?? {};
  } catch {
    throw new UsageError(`${file}: an alias cannot be resolved. A value that starts with * needs quotes.`);
  }
}

export function readYaml(file: string): unknown {
  let text: string;
  try {
    text = new TextDecoder().decode(readFileSync(file));
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    throw new UsageError(
      `${file} cannot be read (${code}). Run headgate in its folder, pass --config PATH, or make one with \`headgate init\`.`,
    );
  }
  // The library's own error text quotes the line, which may hold a secret.
  const lineCounter = new LineCounter();
  const document = parseDocument(text, { merge: true, prettyErrors: false, lineCounter });
  const [error] = document.errors;
  if (!error) return valuesOf(file, document);
  const hint = text.includes('${') ? ' Inside { } or [ ], a value with ${NAME} needs quotes.' : '';
  throw new UsageError(
    `${file}: line ${lineCounter.linePos(error.pos[0]).line}: ${error.message.replace(/: .*/s, '')}.${hint}`,
  );
}
