const TAG_NAME = 'toolresult';

/** `<` and the characters that look like it or normalise to it. */
const BRACKET = '<\u02c2\u1438\u2039\u226e\u2329\u276c\u276e\u27e8\u3008\ufe64\uff1c';
/** Whatever a reader skips over inside a tag: spacing, invisible characters, accents, punctuation and slashes. */
const FILLER = String.raw`[[\p{Z}\p{C}\p{M}\p{DI}\p{P}\u2044\u2215\u2800\u29f8]--[${BRACKET}]]`;
/** Invisible on screen, yet some models read it as `<`. */
const HIDDEN_BRACKET = '\u{e003c}';

// Each match stops at the next bracket, so the scan is linear.
const POSSIBLE_TAG = new RegExp(`[${BRACKET}]((?:${FILLER}*[^${FILLER}${BRACKET}>]){1,${TAG_NAME.length}})`, 'gv');
const FILLERS = new RegExp(FILLER, 'gv');

/** Greek, Cyrillic, small capitals and digits that pass for the letters of the tag's name. */
const LOOKALIKES: Record<string, string> = { t: 'τтᴛ', o: 'οоօᴏ0', l: 'ӏʟǀ1', r: 'гʀ', e: 'εеᴇ', s: 'ѕꜱ', u: 'υսᴜ' };
const SPELLS_TAG_NAME = new RegExp(
  `^${[...TAG_NAME].map((letter) => `[${letter}${LOOKALIKES[letter]}]`).join('')}`,
  'iu',
);

/** Escapes the bracket of anything that could be read as a fence tag. All other text is left exactly as it is. */
export function defuse(text: string): string {
  return text.replaceAll(HIDDEN_BRACKET, '&lt;').replace(POSSIBLE_TAG, (match, name: string) => {
    const letters = name.normalize('NFKD').replace(FILLERS, '');
    return SPELLS_TAG_NAME.test(letters) ? `&lt;${name}` : match;
  });
}

export interface Source {
  server: string;
  tool: string;
}

/** Marks `text` as a stranger's. Nothing in it, or in the names, can open or close a fence. */
export function fence({ server, tool }: Source, text: string): string {
  const opening = `<tool_result server="${attribute(server)}" tool="${attribute(tool)}" trust="untrusted">`;
  return `${opening}\n${defuse(text.toWellFormed())}\n</tool_result>`;
}

function attribute(name: string): string {
  return name.slice(0, 128).replace(/[^\w .:/@-]/g, '_');
}
