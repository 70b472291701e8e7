import { UsageError } from '@wary-mcp/contract-kit/command';
import { Refusal } from '../model/problem.js';
import { readSettings } from '../settings.js';
import { closeShop, openShop, type Shop } from '../shop/shop.js';

export async function withShop<Result>(work: (shop: Shop) => Promise<Result>): Promise<Result> {
  let shop: Shop | undefined;
  try {
    shop = await openShop(readSettings());
    return await work(shop);
  } catch (error) {
    throw error instanceof Refusal && error.problem.type === 'misconfigured' ? new UsageError(error.message) : error;
  } finally {
    if (shop) await closeShop(shop);
  }
}
