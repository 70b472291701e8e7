import { isSecretName } from '@wary-mcp/guard-kit';
import { variablesIn } from '../../config/variables.js';

/** A literal value inside a longer text. It ends where a reference to a variable begins. */
const VALUE = String.raw`(?:(?!\$\{)[^\s"'&;,}])+`;
const URL_PASSWORD = /(?<=:\/\/[^\s/:@]{0,200}:)(?:(?!\$\{)[^\s/])+(?=@)/g;
const AFTER_SCHEME = new RegExp(String.raw`(?<=\b(?:Bearer|Basic) +)${VALUE}`, 'g');
/** NAME=x, "name": "x", Name: x and --name x. A quoted value may hold spaces. */
const NAMED = new RegExp(
  String.raw`(?<![\w{.-])([\w.-]{1,80})(\\?["']?\s?[=:]\s?|(?<=--[\w-]+) )(?:(["'])([^"'$]+)(?=\3)|(?!//|Bearer |Basic |-)(${VALUE}))`,
  'g',
);
const DEFAULT = /\$\{(\w+):-([^{}]+)\}/g;
/** A dollar sign before it is taken too: left in front of the variable, it would escape it. */
const KNOWN_TOKEN =
  /(?<!\$)\$*(?<![\w-])(?:gh[pousr]_|github_pat_|glpat-|sk-|[sr]k_(?:live|test)_|xox[a-z]-|AKIA|AIza|ntn_|secret_|hf_|eyJ)(?=[\w.-]*[\dA-Z])[\w.-]{12,}/g;
const LONG_RUN = /(?<![\w${-]|sha\d{3}[:-])[\w-]{20,}/g;

const isPath = (text: string): boolean =>
  /^(?:~|\.{0,2}|[a-z]:)[\\/](?=.*[\\/.])[^+=]*$/i.test(text) && !looksRandom(text);
const isHarmless = (name: string, value: string): boolean =>
  /^(?:true|false|)$/i.test(value) ||
  (/^\d{1,7}$/.test(value) && !/pass|pwd/i.test(name)) ||
  isPath(value) ||
  (/(?:ur[li]|endpoint)$/i.test(name) && value.includes('://'));

/** A name changes between letters and digits once or twice, and a key all the time. */
const looksRandom = (text: string): boolean =>
  (text.match(/[a-z]\d|\d[a-z]/gi)?.length ?? 0) >= 4 || (text.match(/[a-z][A-Z]/g)?.length ?? 0) >= 6;

/** Takes the literal secrets out of one server's entry, and leaves variables in their place. */
export class SecretTaker {
  readonly values = new Map<string, string>();
  readonly #inUse: Set<string>;

  /** `entry` is as the policy would have it, so that no name that it already refers to is given out. */
  constructor(entry: unknown) {
    this.#inUse = new Set(variablesIn(entry));
  }

  /** `name` is what the text is the value of: a variable, a header or the flag before it. */
  from(text: string, name = ''): string {
    const isWhole = isSecretName(name) && variablesIn(text).length === 0 && !/^\$\$\{\w+\}$/.test(text);
    if (isWhole && !isHarmless(name, text)) {
      const [scheme = ''] = /^(?:Bearer|Basic|Token) +/i.exec(text) ?? [];
      return scheme + this.#take(text.slice(scheme.length).replaceAll('$${', '${'), name);
    }
    // It may hold slashes, which would part it into runs too short to notice.
    if (name && /^[\w+/=-]{20,}$/.test(text) && !isPath(text) && looksRandom(text) && text.search(KNOWN_TOKEN) === -1)
      return this.#take(text, name);
    const rest = text
      .replace(DEFAULT, (whole, variable, value) =>
        [name, variable].some(isSecretName) && !isHarmless(variable, value)
          ? `\${${variable}:-${this.#take(value, `DEFAULT_${variable}`)}}`
          : whole,
      )
      .replace(URL_PASSWORD, (password) => this.#take(password, 'PASSWORD'))
      .replace(AFTER_SCHEME, (token) => (token === '$' ? token : this.#take(token, 'TOKEN')));
    return this.#fromPairs(rest)
      .replace(KNOWN_TOKEN, (token) => this.#take(token, 'TOKEN'))
      .replace(LONG_RUN, (run) => (looksRandom(run) && !isPath(text) ? this.#take(run, 'VALUE') : run));
  }

  #fromPairs(text: string, depth = 0): string {
    return text.replace(NAMED, (_, key: string, between: string, quote = '', quoted = '', bare = '') => {
      const value: string = quoted || bare;
      const isSecret = isSecretName(key) && !isHarmless(key, value) && !/^\$(?:[A-Z_]+)?$/.test(value);
      // The value may be a URL with a query, or a pair itself, as in --env=TOKEN=x.
      return (
        key +
        between +
        quote +
        (isSecret ? this.#take(value, key) : depth < 3 ? this.#fromPairs(value, depth + 1) : value)
      );
    });
  }

  #take(value: string, hint: string): string {
    const stem = toVariableName(hint);
    let name = stem;
    for (let count = 2; this.#inUse.has(name) && this.values.get(name) !== value; count++) name = `${stem}_${count}`;
    this.#inUse.add(name);
    this.values.set(name, value);
    return `\${${name}}`;
  }
}

export const toVariableName = (text: string): string =>
  text
    .replace(/^-+/, '')
    .replace(/(?<=[a-z])(?=[A-Z])|\W+/g, '_')
    .replace(/^(?=\d|$)/, '_')
    .toUpperCase();
