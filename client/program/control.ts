import { type Command, Option } from 'commander';
import { duration, fromOption, lazily, namespaceOption, outputOption } from './declare.js';

const FINDING = `
Needs no config. It finds Temporal by TEMPORAL_ADDRESS and Temporal's other
variables; without them, a worker's embedded server on this machine, and then
the one in the worker's pod, by port-forward.`;

export function addControlCommands(program: Command): void {
  program.commandsGroup('Run and steer:');
  const control = (usage: string, description: string): Command =>
    program.command(usage).description(description).addOption(namespaceOption());

  program
    .command('worker')
    .description('Consolidate the cluster until stopped')
    .option('--config <file>', "YAML or JSON; reloaded when it changes (default: the cluster's own provider)")
    .option('--dry-run', 'plan and report, and write nothing to the cluster')
    .addOption(
      new Option('--listen <[host:]port>', 'for /healthz, /readyz and /metrics (default: a free loopback port)').env(
        'EBBTIDE_LISTEN',
      ),
    )
    .addOption(
      new Option('--log-level <level>', 'of the JSON lines on standard error')
        .choices(['debug', 'info', 'warn', 'error'])
        .default('info')
        .env('EBBTIDE_LOG_LEVEL'),
    )
    .addHelpText(
      'after',
      `
Connects to Temporal by TEMPORAL_ADDRESS and Temporal's other variables. Without
them it starts an embedded server on loopback, with its database under
$EBBTIDE_STATE_DIR (default: ~/.local/state/ebbtide).`,
    )
    .action(lazily(() => import('../commands/worker.js')));

  control('adopt <pools...>', "Take these pools' consolidation over from Karpenter, and record what it was")
    .option('--dry-run', 'show the change and the patch for GitOps, and change nothing')
    .option('--undo', 'give these pools back; cleanup gives back all')
    .addHelpText('after', '\nFor a pool that cannot be edited, it says what to do instead.')
    .action(lazily(() => import('../commands/adopt.js')));

  control('disrupt <nodes...>', 'Remove these nodes, with the same safety checks and budgets as any command')
    .option('--wait', 'show each step, and exit 1 if the command is undone')
    .addOption(new Option('--dry-run', 'show what would happen, and start nothing').conflicts('wait'))
    .addOption(outputOption('table', 'json'))
    .addHelpText(
      'after',
      `\nThe command need not save money. It launches a replacement only if the pods\nneed one.\n${FINDING}`,
    )
    .action(lazily(() => import('../commands/disrupt.js')));

  control('roll <pool>', "Replace all of a pool's present nodes in stages, a canary first")
    .option('--soak <duration>', "how long each stage is watched (default: the config's soak)", duration)
    .option('--wait', 'show each stage, and exit 1 if the roll stops or is cancelled')
    .addOption(new Option('--dry-run', 'show the stages, and start nothing').conflicts('wait'))
    .addOption(fromOption())
    .option('--config <file>', 'with --dry-run, plan here with this config, and ask no worker')
    .addOption(outputOption('table', 'json'))
    .addHelpText('after', FINDING)
    .action(lazily(() => import('../commands/roll.js')));

  control('status', 'Show running commands, brakes and the last plan')
    .addOption(outputOption('table', 'json'))
    .addHelpText('after', FINDING)
    .action(lazily(() => import('../commands/status.js')));

  control('pause [roll]', 'Begin no new command, eviction or deletion; works without Temporal')
    .addHelpText('after', "\nWith a roll's ID, only that roll starts no further command.")
    .option('--reason <text>', 'recorded with your name, and shown by status')
    .action(lazily(() => import('../commands/pause.js')));

  control('resume [roll]', "Lift the pause and close every pool's breaker, or let one roll go on").action(
    lazily(() => import('../commands/resume.js')),
  );

  control('cancel <id>', 'Undo a running command, or end a roll')
    .option('--wait', 'wait until it has been undone')
    .addHelpText('after', `\nA machine whose deletion the provider has accepted still goes.\n${FINDING}`)
    .action(lazily(() => import('../commands/cancel.js')));

  control('approve <id>', 'Let a command go on, in a pool that requires approval')
    .addHelpText('after', FINDING)
    .action(lazily(() => import('../commands/approve.js')));

  control('cleanup', 'Give adopted pools back, and remove every trace of Ebbtide; works without Temporal')
    .option('--config <file>', "the worker's config, to settle half-made launches with a provider that needs one")
    .option('--keep-history', "leave the audit records and the rolls' timelines")
    .option('--delete-savings', 'also delete the savings account, which otherwise stays')
    .addHelpText('after', '\nStop the workers first: one that runs makes new marks.')
    .action(lazily(() => import('../commands/cleanup.js')));

  program
    .command('lift-gates')
    .description('Until stopped, lift each scheduling gate that a worker has left for 30 s; the chart runs this')
    .option('--unregister <name>', 'instead, delete this MutatingWebhookConfiguration, lift every gate now, and exit')
    .action(lazily(() => import('../commands/lift-gates.js')));

  control('ui', "Print the address of an embedded Temporal's web UI, forwarding a port to it if need be").action(
    lazily(() => import('../commands/ui.js')),
  );
}
