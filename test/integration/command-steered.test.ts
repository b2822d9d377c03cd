import { Stage } from './command/stage.js';
import { steeringScenarios } from './command/steering.js';

const stage = new Stage();
stage.useWorker();
steeringScenarios(stage);
