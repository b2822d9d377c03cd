import { join } from 'node:path';
import { scratchDirectory } from '../../servers/process.js';
import { startTemporalServer } from '../../servers/temporal.js';

/** Only a `durable` one remembers anything after a restart. */
export async function startTestServer({ durable = false } = {}) {
  const directory = scratchDirectory('ebbtide-temporal-');
  const options = {
    logFile: join(directory.path, 'temporal.log'),
    dbFile: durable ? join(directory.path, 'temporal.db') : undefined,
    args: [
      // Deleting a workflow waits for this, by default for 30 s.
      '--dynamic-config-value=history.transferProcessorUpdateAckInterval="2s"',
      // A queue's four partitions would forward most tasks to one another.
      ...['Read', 'Write'].map((side) => `--dynamic-config-value=matching.numTaskqueue${side}Partitions=1`),
      // An activity goes to its worker in the answer to the workflow task, and not through the queue.
      '--dynamic-config-value=system.enableActivityEagerExecution=true',
      // Without fsync the file still survives a killed process, and writes cost far less.
      ...(durable ? ['--sqlite-pragma=journal_mode=WAL', '--sqlite-pragma=synchronous=OFF'] : []),
    ],
  };
  let server = await startTemporalServer(options);
  return {
    address: server.address,
    async restart() {
      await server.process.stop();
      server = await startTemporalServer({ ...options, port: server.port });
    },
    async stop() {
      await server.process.stop();
      directory.remove();
    },
  };
}
