/** Gives a function that runs `work`. Whoever calls it while a run is under way shares that run's result. */
export function sharing<Result>(work: () => Promise<Result>): () => Promise<Result> {
  let underWay: Promise<Result> | undefined;
  return () =>
    (underWay ??= work().finally(() => {
      underWay = undefined;
    }));
}
