import {
  addBackupCommand,
  addImportCommand,
  createProgram,
  jsonOption,
  runProgram,
  wholeNumber,
} from '@wary-mcp/contract-kit/command';
import { Argument, Option } from 'commander';
import { backups } from '../library/library.js';
import { recordKind } from '../model/problem.js';
import { databasePath, VERSION } from '../settings.js';
import { EXPORT_FORMATS, exportLibrary } from './export.js';
import { importFile, shelf } from './import.js';
import { CLIENTS, setup } from './setup.js';
import { stats } from './stats.js';
import { listTrash, purgeTrash, restoreFromTrash } from './trash.js';

export function runCommand(): Promise<void> {
  const program = createProgram(
    'bookshelf-mcp',
    VERSION,
    'A local reading list. With no command, it serves MCP on stdio.',
  );
  program.addHelpText('after', `\nThe library is ${databasePath()}. BOOKSHELF_DB_PATH moves it.`);

  program
    .command('setup')
    .description("print the entry for a client's configuration, and where it goes")
    .addArgument(new Argument('<client>').choices(Object.keys(CLIENTS)))
    .addOption(jsonOption())
    .action(setup);

  addImportCommand(program, "bring in another program's export, a table of books or Kindle clippings", importFile)
    .option('--shelf <name>', 'the shelf for new books, made if need be (default: the default shelf)', shelf)
    .option('--include-erased', 'add books again that were imported before, and then purged here');

  program
    .command('export')
    .description('write the library out, without the trash')
    .argument('[file]', 'a new file (default: standard output)')
    .addOption(new Option('--format <format>', "default: by the file's ending, or else json").choices(EXPORT_FORMATS))
    .option('--include-private', 'include private notes')
    .option('--json', 'without a file, the same as --format json; with one, report as JSON')
    .action(exportLibrary);

  program
    .command('stats')
    .description('show what has been read')
    .option('--year <year>', 'limit finishes, ratings and authors to one year', wholeNumber(1, 9999))
    .addOption(jsonOption())
    .action(stats);

  addBackupCommand(program, databasePath(), backups);

  const trash = program.command('trash').description('list, restore or purge what was deleted or replaced');
  trash
    .command('list', { isDefault: true })
    .description('list it, newest first')
    .addOption(jsonOption())
    .action(listTrash);
  trash
    .command('restore')
    .description('bring one entry back')
    .addArgument(new Argument('<kind>').choices(recordKind.options))
    .argument('<id>', 'its id', wholeNumber(1))
    .addOption(jsonOption())
    .action(restoreFromTrash);
  trash
    .command('purge')
    .description('erase it for good')
    .option('--older-than <days>', 'only what has been in the trash this long', wholeNumber(0, 100_000), 0)
    .option('--yes', 'do not ask first')
    .addOption(jsonOption())
    .action(purgeTrash);

  return runProgram(program);
}
