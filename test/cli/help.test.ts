import { expect, test } from 'vitest';
import { createProgram } from '../../src/cli/program.ts';
import { progressLine } from '../../src/cli/progress.ts';

function* commandsUnder(parent) {
  for (const command of parent.commands) yield* [command, ...commandsUnder(command)];
}

test("each command's help has examples, and each example is a command that the CLI takes", async () => {
  for (const command of commandsUnder(createProgram())) {
    let help = '';
    command.configureOutput({ writeOut: (text) => (help += text) }).outputHelp();
    const examples = help.match(/(?<=^ {2}headgate )[^>\n]*?(?= \d?>|$)/gm);
    expect(examples, command.name()).not.toBeNull();
    for (const example of examples) {
      const program = createProgram();
      const reached = [];
      for (const each of commandsUnder(program)) each.action(() => void reached.push(each.name(), each.parent.name()));
      await program.parseAsync(example.split(' '), { from: 'user' });
      expect(reached).toContain(command.name());
    }
  }
});

test('progress gives the rate and the time left, also within one file that had begun before', () => {
  const first = { done: 0, of: 1, rows: 250_000, share: 0.25, waitingFor: undefined };
  expect(progressLine(first, first, 0.001)).toBe('[####............] 0/1 files, 250,000 rows');
  expect(progressLine({ ...first, rows: 500_000, share: 0.5 }, first, 10)).toBe(
    '[########........] 0/1 files, 500,000 rows, 25,000/s, 20 s left',
  );
});
