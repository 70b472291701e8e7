import type { ChildProcess } from 'node:child_process';
import type { Client } from '@modelcontextprotocol/sdk/client/index.js';
import type { CallToolResult } from '@modelcontextprotocol/sdk/types.js';
import { ChildTransport, type ServerCommand } from '../checker/child-transport.js';
import { createClient } from '../checker/read-contract.js';
import type { JsonObject } from '../definition/json-schema.js';

export interface Answer {
  isError: boolean;
  text: string;
  structured: JsonObject | undefined;
}

export interface TestServer {
  client: Client;
  child: ChildProcess;
  /** Calls a tool. The client checks its structured content against the advertised output schema. */
  attempt(name: string, args?: JsonObject): Promise<Answer>;
  /** Calls a tool and gives its structured content, or throws its error text. */
  call(name: string, args?: JsonObject): Promise<JsonObject>;
  stderr(): string;
  /** Whatever was on stdout that is not the protocol. */
  noise: readonly string[];
  /** Closes the server's stdin, and waits for it to exit. */
  close(): Promise<void>;
}

/** Starts a built server as a child, behind the client that most installed hosts embed. */
export async function startServer(command: ServerCommand): Promise<TestServer> {
  const transport = new ChildTransport(command);
  const client = createClient();
  try {
    await client.connect(transport);
    // The client checks the results only of tools that it has listed.
    await client.listTools();
  } catch (cause) {
    await transport.close();
    throw new Error(`The server did not start. Its stderr:\n${transport.errorOutput}`, { cause });
  }

  async function attempt(name: string, args: JsonObject = {}): Promise<Answer> {
    const {
      content,
      structuredContent,
      isError = false,
    } = (await client.callTool({ name, arguments: args })) as CallToolResult;
    return {
      isError,
      text: content.flatMap((block) => (block.type === 'text' ? block.text : [])).join('\n'),
      structured: structuredContent,
    };
  }

  return {
    client,
    child: transport.child,
    noise: transport.noise,
    attempt,
    async call(name, args) {
      const { isError, text, structured = {} } = await attempt(name, args);
      if (isError) throw new Error(text);
      return structured;
    },
    stderr: () => transport.errorOutput,
    close: () => transport.close(),
  };
}
