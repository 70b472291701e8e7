import { Command, InvalidArgumentError, Option } from 'commander';
import { type Locations, locate } from './config/locations.js';
import { IDENTITY } from './identity.js';
import { CLIENT_NAMES } from './setup/clients/names.js';

// Each command is imported when it runs, so that `wary gateway` never pays for the HTTP server.

export const program: Command = new Command('wary')
  .description('Give an assistant real tools over MCP without trusting the tools or the assistant.')
  .version(IDENTITY.version)
  .option('--config <file>', 'the policy (default: WARY_CONFIG, or wary.json in your config folder)')
  .option('--data-dir <folder>', 'where the audit and tokens are kept (default: WARY_DATA_DIR, or your data folder)')
  .option('--frozen', 'refuse tools that have no pin, instead of pinning them')
  .configureHelp({ showGlobalOptions: true })
  .showHelpAfterError('Add --help to see the usage.')
  .exitOverride();

const where = (): Locations => locate(program.opts());
const json = (): Option => new Option('--json', 'print one JSON value');
const caller = (): Option =>
  new Option('--caller <name>', 'who the audit says is calling').default('local').argParser(callerName);

program
  .command('init')
  .description('write a starter policy, with bookshelf and orders if they are installed')
  .addOption(json())
  .action(async (options) => (await import('./commands/init.js')).init(where(), options));

program
  .command('import')
  .description("copy your clients' servers into the policy, without running any; later, connect the clients to Wary")
  .argument('[file]', "one client's config (default: all that are found, for you and for this folder)")
  .addOption(new Option('--client <name>', 'whose config the file is, if that is not plain').choices(CLIENT_NAMES))
  .option('--connect', 'replace the entries that are reviewed and working with one entry for Wary')
  .addOption(new Option('--undo', 'put those entries back').conflicts('connect'))
  .option('--yes', 'connect without asking')
  .addOption(json())
  .action(async (file, options) =>
    (await import('./commands/import.js')).importServers(where(), file, {
      ...options,
      isPolicyNamed: 'config' in program.opts(),
    }),
  );

program
  .command('review')
  .description('decide which new or changed tools to allow, ask about or hide; it needs a terminal')
  .argument('[servers...]', 'only these')
  .option('--all', 'show the tools that were decided before, too')
  .option('--json', 'only list what is waiting for a decision')
  .action(async (servers, options) => (await import('./commands/review.js')).review(where(), servers, options));

program
  .command('login')
  .description('log in to a remote server with OAuth')
  .argument('<server>', 'its name in the policy')
  .option('--no-browser', 'only print the address to open')
  .option('--forget', 'remove the stored login instead')
  .addOption(json())
  .action(async (server, options) => (await import('./commands/login.js')).login(where(), server, options));

program
  .command('doctor')
  .description(
    'check the policy, each server, the model (with one short request) and the data, and say how to fix what fails',
  )
  .addOption(json())
  .action(async (options) => (await import('./commands/doctor.js')).doctor(where(), options));

program
  .command('gateway')
  .description('serve MCP on stdio, for a client that launches wary')
  .addOption(caller())
  .action(async (options) => (await import('./commands/gateway.js')).gateway(where(), options));

program
  .command('serve')
  .description('serve MCP over HTTP at /mcp, and the console at /')
  .option('--port <port>', 'the port, or 0 for any free one', wholeNumber(0, 65_535), 7447)
  .option('--host <address>', 'the address to listen on', '127.0.0.1')
  .option('--json', 'log JSON lines to stderr (default: on PostgreSQL, without a terminal)')
  .option('--no-json', 'print for a person, with a link to the console')
  .action(async (options) => (await import('./commands/serve.js')).serve(where(), options));

program
  .command('console')
  .description("print a new link to a running serve's console; it needs a terminal")
  .option('--port <port>', 'the port that it serves on', wholeNumber(1, 65_535), 7447)
  .action(async (options) => (await import('./commands/console.js')).printLink(where(), options));

program
  .command('call')
  .description('call one tool through the guard, and print what a model would be given')
  .argument('<tool>', 'its exposed name, such as docs_search')
  .argument('[json]', 'its arguments as a JSON object, or - to read them from stdin', '{}')
  .addOption(caller())
  .addOption(json())
  .action(async (tool, args, options) => (await import('./commands/call.js')).call(where(), tool, args, options));

program
  .command('status')
  .description('start each server, and show what is exposed, what is hidden and why')
  .addOption(json())
  .action(async (options) => (await import('./commands/status.js')).status(where(), options));

program
  .command('chat')
  .description('chat with a model that can use the guarded tools')
  .argument('[message]', 'send one message and exit')
  .option('--resume <id>', 'go on with an earlier conversation')
  .addOption(new Option('--list', 'list conversations, most recently used first').conflicts(['resume', 'delete']))
  .option('--limit <count>', 'how many to list', wholeNumber(1, 1_000_000), 50)
  .addOption(new Option('--delete <id>', 'delete a conversation').conflicts('resume'))
  .addOption(caller())
  .addOption(json())
  .action(async (message, options) => (await import('./commands/chat.js')).chat(where(), message, options));

program
  .command('demo')
  .description('show the guards at work, offline, in a temporary folder')
  .addOption(json())
  .action(async (options) => (await import('./commands/demo.js')).demo(options));

const approvals = program.command('approvals').description('decide on calls that are waiting for a person');

approvals
  .command('list')
  .description('show them, with their full arguments')
  .addOption(json())
  .action(async (options) => (await import('./commands/approvals.js')).list(where(), options));
approvals
  .command('watch')
  .description('ask about each as it comes, while the call waits')
  .action(async () => (await import('./commands/approvals.js')).watch(where()));
approvals
  .command('approve')
  .description('allow exactly this call, once; it needs a terminal')
  .argument('<id>')
  .addOption(json())
  .action(async (id, options) => (await import('./commands/approvals.js')).approve(where(), id, options));
approvals
  .command('deny')
  .description('refuse it, and identical calls for a while')
  .argument('<id>')
  .addOption(json())
  .action(async (id, options) => (await import('./commands/approvals.js')).deny(where(), id, options));

program
  .command('flow')
  .description('the rule that asks before sending, once something private has been read')
  .command('clear')
  .description('forget what callers have read at the gateway')
  .option('--caller <name>', 'only this caller')
  .addOption(json())
  .action(async (options) => (await import('./commands/approvals.js')).clearFlow(where(), options));

program
  .command('lock')
  .description('show how tools differ from their pins, and accept that')
  .addOption(new Option('--check', 'only show it, and exit 1 if there is any').conflicts('yes'))
  .option('--yes', 'accept without asking')
  .addOption(json())
  .action(async (options) => (await import('./commands/lock.js')).lock(where(), options));

const tokens = program.command('tokens').description('give each client and operator of "serve" a token of its own');
const several = (text: string, earlier: string[] = []): string[] => [
  ...earlier,
  ...text.split(',').map((each) => each.trim()),
];

tokens
  .command('add')
  .description('make a token and print it, once')
  .argument('<name>', 'the caller that the audit will show')
  .addOption(new Option('--operator', 'it can approve calls and read the audit').conflicts(['server', 'tool']))
  .addOption(new Option('--metrics', 'it can only read /metrics').conflicts(['server', 'tool', 'operator']))
  .option('--server <name>', "limit it to this server's tools; repeat for more", several)
  .option('--tool <name>', 'limit it to this exposed name; repeat for more', several)
  .option('--calls-per-minute <count>', "its rate limit (default: the policy's)", wholeNumber(1, 1_000_000_000))
  .addOption(json())
  .action(async (name, options) => (await import('./commands/tokens.js')).add(where(), name, options));
tokens
  .command('list')
  .description('list their names and limits')
  .addOption(json())
  .action(async (options) => (await import('./commands/tokens.js')).list(where(), options));
tokens
  .command('revoke')
  .description('end a token now, at every replica')
  .argument('<name>', 'its name, or "console" for every session that a link has opened')
  .addOption(json())
  .action(async (name, options) => (await import('./commands/tokens.js')).revoke(where(), name, options));

const audit = program.command('audit').description('read, verify or prune the record of calls');
const OUTCOMES = [
  'ok',
  'tool_error',
  'denied',
  'approval_required',
  'timeout',
  'unavailable',
  'too_large',
  'cancelled',
  'unknown',
];

audit
  .command('list')
  .description('list calls, newest first')
  .option('--limit <count>', 'how many', wholeNumber(1, 1_000_000), 50)
  .option('--before <id>', 'only calls older than this one, for the next page')
  .option('--caller <name>', 'only this caller')
  .option('--server <name>', 'only this server')
  .option('--tool <name>', 'only this exposed name')
  .addOption(new Option('--outcome <outcome>', 'only this outcome').choices(OUTCOMES))
  .addOption(json())
  .action(async (options) => (await import('./commands/audit.js')).list(where(), options));

audit
  .command('verify')
  .description('look for edited, removed or reordered rows, and print the head hash')
  .option('--head <hash>', 'also check that the head hash from an earlier run is still there')
  .addOption(json())
  .action(async (options) => (await import('./commands/audit.js')).verify(where(), options));

audit
  .command('prune')
  .description('delete old rows and keep the rest verifiable')
  .requiredOption('--before <when>', 'a UTC day (2027-01-31), a time (2027-01-31T12:00:00Z) or an age (90d, 12h)')
  .addOption(json())
  .action(async (options) => (await import('./commands/audit.js')).prune(where(), options));

function wholeNumber(least: number, most: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`Give a whole number from ${least} to ${most}.`);
  };
}

function callerName(text: string): string {
  if (/^[\p{L}\p{N} _.:@-]{1,64}$/u.test(text)) return text;
  throw new InvalidArgumentError('Use up to 64 letters, digits, spaces or _ . : @ -');
}
