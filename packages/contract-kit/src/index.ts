export { reserveStdout } from './server/reserve-stdout.js';
export { type ServeOptions, serve } from './server/serve.js';
export { clearable, defineTool, type Effect, type Tool, type ToolSpec } from './tool/define-tool.js';
export { ToolError } from './tool/tool-error.js';
