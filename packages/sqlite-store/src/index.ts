export { backUpDatabase, latestBackup, type RestoreOptions, restoreDatabase } from './backups.js';
export { type BulkChange, batches, changeInBulk, insertRows, withoutIndexes } from './bulk.js';
export { StoreError, type StoreErrorCode } from './errors.js';
export { type Migration, sqlMigration } from './migrate.js';
export { type DatabaseOptions, openDatabase } from './open.js';
