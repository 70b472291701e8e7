/** A failure that the model is meant to read. Say what happened and what to do next. Any other error is masked. */
export class ToolError extends Error {
  override readonly name = 'ToolError';
}
