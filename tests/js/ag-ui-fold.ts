// Folds streams with `AbstractAgent` of `@ag-ui/client`.
//
// Each input line is an array of events. For each event, one output line has the `messages` and
// `state` after it, or is `null` if the client throws on it. That event is left out, and the fold goes on.

import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { setImmediate } from 'node:timers/promises';
import { AbstractAgent, type BaseEvent } from '@ag-ui/client';
import { type Observable, ReplaySubject } from 'rxjs';

// The client logs each event that it passes over or throws on.
console.warn = () => {};
console.error = () => {};

class Fold extends AbstractAgent {
  readonly #events = new ReplaySubject<BaseEvent>();
  #threw = false;

  static async after(events: BaseEvent[]): Promise<Fold> {
    const fold = new Fold();
    fold.runAgent().catch(() => {
      fold.#threw = true;
    });
    if (!(await fold.take(events))) {
      throw new Error('the client threw on events that it had accepted');
    }
    return fold;
  }

  run(): Observable<BaseEvent> {
    return this.#events;
  }

  /** Gives false if the client threw, which ends its run. */
  async take(events: BaseEvent[]): Promise<boolean> {
    for (const event of structuredClone(events)) {
      this.#events.next(event);
    }
    // The client waits for nothing but promises, so it is done by the next turn of the event loop.
    await setImmediate();
    return !this.#threw;
  }
}

for await (const line of createInterface({ input: process.stdin })) {
  const events: BaseEvent[] = JSON.parse(line);
  const accepted: BaseEvent[] = [];
  let fold = await Fold.after(accepted);
  for (const event of events) {
    let output = null;
    if (await fold.take([event])) {
      accepted.push(event);
      output = { messages: fold.messages, state: fold.state };
    } else {
      fold = await Fold.after(accepted);
    }
    if (!process.stdout.write(`${JSON.stringify(output)}\n`)) {
      await once(process.stdout, 'drain');
    }
  }
}
