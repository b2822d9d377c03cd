import type { Account } from '../../../model/account/account.js';
import type { StoredRecord } from '../../../model/account/record.js';
import { reportOf } from '../../../model/account/report.js';
import { auditRecord } from '../../../model/audit.js';
import { fold, outcomeOf } from '../../../model/command-state.js';
import { MINUTE } from '../../../model/duration.js';
import { type CommandEvent, happened } from '../../../model/events.js';
import type { Node } from '../../../model/node.js';
import type { Pod } from '../../../model/pod.js';
import { nextAccount } from '../../../planner/costs.js';
import { resolvePools } from '../../../providers/pools.js';
import { CATALOG, config, NOW, node, OLD, snapshot } from '../../builders.js';

export function pools(...names: string[]) {
  return config({}, { pools: names.map((name) => ({ name, selector: { pool: name } })) });
}

/** A cluster with its audit records and its account. A core costs 0.05 an hour, and a node has four unless told. */
export class Books {
  now = NOW;
  config = pools('general', 'batch');
  catalog = CATALOG;
  pods: Pod[] = [];
  records: StoredRecord[] = [];
  account?: Account;
  /** While false, no worker looks. */
  watched = true;
  nodes: Node[];
  private serial = 0;

  constructor(...names: string[]) {
    this.nodes = names.map((name) => node(name, { createdAt: OLD }));
    this.look();
  }

  input() {
    const { config, catalog, now, nodes, pods } = this;
    return { config, catalog, now, resolvePools, snapshot: snapshot({ nodes, pods }) };
  }

  look(): void {
    if (this.watched) this.account = nextAccount(this.account, this.input(), this.records);
  }

  wait(minutes: number): void {
    for (let left = minutes; left > 0; left -= 30) {
      this.now += Math.min(left, 30) * MINUTE;
      this.look();
    }
  }

  launch(name: string, { cores = 4, pool = 'general' } = {}): void {
    const createdAt = Math.floor(this.now / 1000) * 1000;
    this.nodes = [...this.nodes, node(name, { cores, labels: { pool }, createdAt, uid: `uid-${++this.serial}` })];
    this.look();
  }

  drop(name: string): void {
    this.nodes = this.nodes.filter((each) => each.name !== name);
    this.look();
  }

  /** Marks the nodes. Each later step notes what a command's activity would. */
  begin(names: string[], reason = 'Underutilized', more = {}) {
    const id = `ebb-${++this.serial}`;
    const nodes = names.map((name) => this.nodes.find((each) => each.name === name)!);
    const sources = nodes.map(({ name, uid, labels, allocatable }) => ({
      name,
      uid,
      pool: labels.pool,
      price: allocatable.cpu! / 20_000,
    }));
    const events: CommandEvent[] = [];
    const note = (what: any) => void events.push(happened(what, this.now));
    note({
      type: 'CommandAdmitted',
      id,
      command: { reason, method: 'manual', sources, replacements: [], moves: [], savings: 0, ...more },
    });
    for (const { name, createdAt } of nodes) note({ type: 'NodeMarked', node: name, createdAt });
    const end = () => {
      note({ type: 'CommandEnded', outcome: outcomeOf(fold(events)) });
      this.records = [...this.records, { name: `audit-${id}`, storedAt: this.now, record: auditRecord(events) }];
      this.look();
    };
    return {
      note,
      end,
      replace: (name: string, cores: number, bootMinutes = 0) => {
        const option = { instanceType: `c${cores}`, zone: 'a', capacityType: 'on-demand', price: cores * 0.05 };
        note({ type: 'LaunchRequested', launch: name, replacement: name, option });
        this.wait(bootMinutes);
        this.launch(name, { cores });
        note({ type: 'ReplacementLaunched', launch: name, replacement: name, option, node: name });
      },
      undo: (name: string) => {
        note({ type: 'ReplacementRemoved', launch: name });
        this.drop(name);
        end();
      },
      finish: () => {
        for (const name of names) {
          note({ type: 'NodeDeleted', node: name });
          this.drop(name);
        }
        end();
      },
    };
  }

  launchAhead(name: string, cores = 4): void {
    const command = this.begin([], 'Growth', { method: 'ahead', replacements: [{ pool: 'general' }] });
    command.replace(name, cores);
    command.end();
  }

  /** A whole command, in no time. */
  remove(...names: string[]): void {
    this.begin(names).finish();
  }

  report(period: { since?: number; until?: number } = {}) {
    return reportOf(this.account!, { now: this.now, ...period });
  }

  perPool() {
    return Object.fromEntries(this.report().pools.map(({ name, perHour }) => [name, perHour]));
  }
}
