/** What does not apply, besides the suite's scenarios for extensions and for 2025-03-26, and why. `names` matches a scenario, or one of its checks as `scenario:check`. */
export const NOT_APPLICABLE = [
  {
    names: /^(resources-|prompts-|completion-|sep-2164-resource|logging-set-level|tools-call-with-logging)[^:]*$/,
    reason: 'The gateway carries tools only, and declares no other capability.',
  },
  {
    names:
      /^(tools-call-(sampling|elicitation)|elicitation-|input-required-result-|sep-2322-client-request-state)[^:]*$/,
    reason: 'A server may not question the person or the model through Wary, and no call is sent a second time.',
  },
  {
    names: /^tools-call-(embedded-resource|mixed-content)$/,
    reason: 'They want an embedded resource back as it was sent. Wary gives its text, inside the fence.',
  },
  {
    names: /^caching:sep-2549-(prompts|resources)-/,
    reason: 'The gateway has no prompts or resources to give caching hints on.',
  },
  {
    names: /^server-stateless:sep-2575-(server-rejects-undeclared-capability|missing-capability-http-400)$/,
    reason: 'No tool of the gateway needs a capability of its client.',
  },
  {
    names: /^http-custom-header-server-validation$/,
    reason:
      "The gateway asks its clients for no Mcp-Param header. It writes them itself, which the guard's scenarios check.",
  },
  {
    names: /^server-sse-polling$/,
    reason:
      "It is for a server that closes a call's stream early. The gateway never does, and the suite then checks nothing.",
  },
];
