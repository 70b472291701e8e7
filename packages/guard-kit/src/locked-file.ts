/** Runs `work` while other processes that want `file` wait, for up to half a minute. A dead holder's lock is broken. */
export async function withFileLock<Result>(file: string, work: () => Result | Promise<Result>): Promise<Result> {
  const { lock } = (await import('proper-lockfile')).default;
  const release = await lock(file, {
    realpath: false,
    stale: 5000,
    retries: { retries: 600, minTimeout: 10, maxTimeout: 50 },
    onCompromised() {},
  });
  try {
    return await work();
  } finally {
    await release();
  }
}
