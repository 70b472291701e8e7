/** The command line or the policy is wrong. It ends the program with exit code 2. */
export class UsageError extends Error {
  override readonly name = 'UsageError';
}

export function errorCode(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException | undefined)?.code;
}
