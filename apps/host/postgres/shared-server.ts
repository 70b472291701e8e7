import { startPostgres } from '../../../tooling/testing/postgres.js';

/** With this variable set, the tests' helpers give each test a database on that server, in place of a SQLite file. */
export default async function setUp() {
  const postgres = await startPostgres();
  process.env.TEST_POSTGRES_URL = postgres.url;
  return postgres.remove;
}
