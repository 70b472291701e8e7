export { forModel, type LeftOut, type ModelOptions, type ModelSetup, type ProviderModel } from './for-model.js';
