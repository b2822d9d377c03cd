/** The name of a command's step. Each step gives its own as it begins, and `workflows/disruption.ts` has their order. */
export type Step = string;

/** The steps that matter to what comes after them, such as what an undo has to take back. */
export type Milestone = 'mark' | 'sleep' | 'launch' | 'drain' | 'verify' | 'delete' | 'undo';
