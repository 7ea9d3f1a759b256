// Folds streams with `readUIMessageStream` of `ai` 7.
//
// Each input line is `{message?, chunks}`. For each chunk, one output line is `{threw, message}`: the
// message after that chunk. A chunk that `ai` throws on is left out, and the fold goes on.

import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { setImmediate } from 'node:timers/promises';
import { readUIMessageStream, type UIMessage, type UIMessageChunk } from 'ai7';

interface Stream {
  message?: UIMessage | null;
  chunks: UIMessageChunk[];
}

// Some chunks emit no snapshot. This one always does, and changes nothing.
const FLUSH: UIMessageChunk = { type: 'finish-step', runningToolResults: [] };

class Fold {
  message: UIMessage | undefined;
  #input!: ReadableStreamDefaultController<UIMessageChunk>;
  #ended = false;

  constructor(message: UIMessage | undefined) {
    const stream = new ReadableStream<UIMessageChunk>({
      start: (input) => {
        this.#input = input;
      },
    });
    void this.#read(readUIMessageStream({ stream, message: structuredClone(message) }));
  }

  async #read(snapshots: AsyncIterable<UIMessage>): Promise<void> {
    for await (const snapshot of snapshots) {
      this.message = snapshot;
    }
    this.#ended = true;
  }

  /** Gives false if `ai` threw, which ends its stream. */
  async apply(chunks: UIMessageChunk[]): Promise<boolean> {
    const before = this.message;
    // `ai` keeps a data chunk as a part, and changes it later.
    for (const chunk of [...structuredClone(chunks), FLUSH]) {
      this.#input.enqueue(chunk);
    }
    // The fold waits for nothing but promises, so it is done by the next turn of the event loop.
    await setImmediate();
    if (!this.#ended && this.message === before) {
      throw new Error(`no snapshot after ${JSON.stringify(chunks)}`);
    }
    return !this.#ended;
  }
}

for await (const line of createInterface({ input: process.stdin })) {
  const stream: Stream = JSON.parse(line);
  const accepted: UIMessageChunk[] = [];
  let fold = new Fold(stream.message ?? undefined);
  for (const chunk of stream.chunks) {
    const threw = !(await fold.apply([chunk]));
    if (threw) {
      fold = new Fold(stream.message ?? undefined);
      await fold.apply(accepted);
    } else {
      accepted.push(chunk);
    }
    if (!process.stdout.write(`${JSON.stringify({ threw, message: fold.message })}\n`)) {
      await once(process.stdout, 'drain');
    }
  }
}
