import type { Options } from 'tsup';

const shared: Options = { format: 'esm', target: 'node20', splitting: true, clean: true, removeNodeProtocol: false };

/** A package that others import. Its dependencies stay outside, and `tsc` writes its types. */
export function library(entry: string[]): Options {
  return { ...shared, entry };
}

/** A program. Everything under `devDependencies` is bundled, so it starts fast and installs alone. */
export function app(entry: Record<string, string>): Options {
  return {
    ...shared,
    entry,
    // Bundled CommonJS still calls `require` for Node's own modules.
    banner: {
      js: "import { createRequire as makeRequire } from 'node:module'; const require = makeRequire(import.meta.url);",
    },
    esbuildOptions(options) {
      // jsonc-parser's `main` is a UMD build that cannot be bundled.
      options.mainFields = ['module', 'main'];
    },
  };
}
