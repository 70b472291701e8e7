/** Asks a running `serve`. With a body, it is a POST. */
export async function ask({ origin }, token, path, body = undefined, headers = {}) {
  const response = await fetch(origin + path, {
    method: body ? 'POST' : 'GET',
    headers: { authorization: `Bearer ${token}`, 'content-type': 'application/json', ...headers },
    body: JSON.stringify(body),
  });
  const text = await response.text();
  return { status: response.status, text, body: /^[[{]/.test(text) ? JSON.parse(text) : undefined };
}

/** Calls a tool at `/mcp`, and gives the text of its result or of the refusal. */
export async function callTool(host, token, name, args = {}, headers = {}) {
  const request = { jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name, arguments: args } };
  const { body } = await ask(host, token, '/mcp', request, headers);
  return body?.result?.content[0].text ?? body?.error.message;
}
