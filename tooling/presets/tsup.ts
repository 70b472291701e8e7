import { writeFile } from 'node:fs/promises';
import type { Options } from 'tsup';
import { bundledLicences, type Plugin } from './bundled-licences.js';

const shared: Options = { format: 'esm', target: 'node20', splitting: true, clean: true, removeNodeProtocol: false };

/** The MCP SDK's copy of Ajv is a quarter of a bundle. Our servers validate with zod, and the host runs no schema. */
const withoutAjv: Plugin = {
  name: 'without-ajv',
  setup(build) {
    const contents = "export class n { getValidator() { throw new Error('This program was built without Ajv.'); } }";
    build.onLoad({ filter: /@modelcontextprotocol.\w+.dist.ajvProvider-[\w-]+\.mjs$/ }, () => ({ contents }));
  },
};

/** A package that others import. Its dependencies stay outside, and `tsc` writes its types. */
export function library(entry: Options['entry']): Options {
  return { ...shared, entry };
}

/** A program: `src/cli.ts`, with everything under `devDependencies` bundled in, so that it installs alone. */
export function app(): Options {
  return {
    ...shared,
    entry: { main: 'src/cli.ts', cli: '../../tooling/presets/launcher.cts' },
    // The launcher can cache only a script. Modules behind an `import()` still run only when they are asked for.
    format: 'cjs',
    splitting: false,
    shims: true,
    // A third less to read at each start, and no comment that makes V8 hold the source at two bytes a character.
    minifyWhitespace: true,
    outExtension: () => ({ js: '.js' }),
    onSuccess: () => writeFile('dist/package.json', '{ "type": "commonjs" }\n'),
    esbuildPlugins: [withoutAjv, bundledLicences],
    esbuildOptions(options) {
      options.lineLimit = 160;
      options.legalComments = 'none';
      // jsonc-parser's `main` is a UMD build that cannot be bundled.
      options.mainFields = ['module', 'main'];
      // A script that the launcher runs cannot import, so a dependency's `import()` must become a `require`.
      options.supported = { 'dynamic-import': false };
    },
  };
}
