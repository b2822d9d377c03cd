import { describe } from 'vitest';
import { admissionScenarios } from './command/admission.js';
import { availabilityScenarios } from './command/availability.js';
import { drainScenarios } from './command/drains.js';
import { faultScenarios } from './command/faults.js';
import { largestScenario } from './command/largest.js';
import { mechanicsScenarios } from './command/mechanics.js';
import { optionScenarios } from './command/options.js';
import { Stage } from './command/stage.js';
import { stepScenarios } from './command/steps.js';
import { trustScenarios } from './command/trust.js';

const stage = new Stage();

describe('without a worker', () => {
  mechanicsScenarios(stage);
  trustScenarios(stage);
  largestScenario(stage);
});

describe('with a worker', () => {
  stage.useWorker();

  describe('at once', () => {
    describe.concurrent('steps', () => stepScenarios(stage));
    describe.concurrent('faults', () => faultScenarios(stage));
    describe.concurrent('options', () => optionScenarios(stage));
    describe.concurrent('drains', () => drainScenarios(stage));
    describe.concurrent('admission', () => admissionScenarios(stage));
    describe.concurrent('availability', () => availabilityScenarios(stage));
  });
});
