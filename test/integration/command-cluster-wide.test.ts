import { clusterWideScenarios } from './command/cluster-wide.js';
import { Stage } from './command/stage.js';

const stage = new Stage();
stage.useWorker();
clusterWideScenarios(stage);
