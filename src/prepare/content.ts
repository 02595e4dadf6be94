import { openFile } from '../formats/open.ts';
import type { FormatSettings } from '../formats/settings.ts';
import type { Bytes, Input } from '../rows/input.ts';
import { type Table, tableInput } from '../rows/table.ts';

export interface FileContent {
  readonly name: string;
  readonly format: FormatSettings;
  readonly bytes: Bytes;
}

/** What a run reads. */
export type Content = FileContent | Table;

export async function openContent(content: Content, expects?: (column: string) => boolean): Promise<Input> {
  return 'bytes' in content ? openFile(content.bytes, content.name, content.format, expects) : tableInput(content);
}
