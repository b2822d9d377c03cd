/** For the program's processes, which in a test are many and short-lived. */
export const NODE_FLAGS = [
  // The optimizer would cost more than it wins back.
  '--no-opt',
  '--no-flush-bytecode',
  '--single-threaded-gc',
  '--min-semi-space-size=8',
  // Temporal takes a stack trace for each promise in a workflow.
  '--stack-trace-limit=4',
];
