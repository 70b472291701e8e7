import { spawnSync } from 'node:child_process';
import { cpSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scratchFolder, setUp } from './helpers.js';

test('the demo needs no policy, shows every guard as the README does, and leaves nothing behind', async () => {
  const temporary = scratchFolder();
  const env = { WARY_CONFIG: 'absent.json', WARY_DATA_DIR: temporary, TMPDIR: temporary, TEMP: temporary };
  const { code, stdout } = await setUp({}).run(['demo'], { env });
  expect([code, readdirSync(temporary)]).toEqual([0, []]);
  expect(stdout).toMatch(
    /Middlemarch.*private_note: approval_required.*flagged.*delete_everything: denied.*search: denied.*echo: approval_required.*4000 of 1000000.*weather.*already cancelled.*head [\da-f]{64}.*Every guard held/s,
  );

  const readme = readFileSync(join(import.meta.dirname, '../../../README.md'), 'utf8');
  const untimed = (text) => text.replace(/\d+ ms/g, 'ms');
  expect(untimed(stdout)).toContain(untimed(/```\n(3\. .*?)```/s.exec(readme)[1]));
});

test('it exits 1 if a guard does not hold', () => {
  const apps = scratchFolder();
  for (const app of ['host', 'bookshelf', 'orders']) {
    cpSync(join(import.meta.dirname, '../..', app, 'dist'), join(apps, app, 'dist'), {
      recursive: true,
      filter: (file) => !file.includes('.cache'),
    });
    symlinkSync(join(import.meta.dirname, '../..', app, 'node_modules'), join(apps, app, 'node_modules'), 'junction');
  }
  const bookshelf = join(apps, 'bookshelf/dist/main.js');
  writeFileSync(bookshelf, readFileSync(bookshelf, 'utf8').replace('from notes where private = 0', 'from notes'));

  const { status, stdout } = spawnSync(process.execPath, [join(apps, 'host/dist/cli.js'), 'demo', '--json'], {
    encoding: 'utf8',
  });
  expect([status, JSON.parse(stdout).scenes.filter(({ held }) => !held)]).toEqual([
    1,
    [{ title: 'The private note is withheld', held: false }],
  ]);
});
