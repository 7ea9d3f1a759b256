// Folds replies with `BetaMessageStream` of Anthropic's SDK.
//
// Each input line is the events of one reply. For each event, one output line is the message after it.

import { createInterface } from 'node:readline';
import { BetaMessageStream } from '@anthropic-ai/sdk/lib/BetaMessageStream';

for await (const line of createInterface({ input: process.stdin })) {
  const events: unknown[] = JSON.parse(line);
  const bytes = new Blob(events.map((event) => `${JSON.stringify(event)}\n`)).stream();
  await BetaMessageStream.fromReadableStream(bytes)
    .on('streamEvent', (_, message) => console.log(JSON.stringify(message)))
    .done();
}
