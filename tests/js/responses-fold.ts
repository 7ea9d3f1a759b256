// Folds streams with `accumulateResponse` of OpenAI's SDK.
//
// Each input line is the events of one stream. Each output line is a list of the response after each
// event, which stops short at an event that the SDK throws on.

import { createInterface } from 'node:readline';
import { accumulateResponse } from 'openai/lib/responses/ResponseAccumulator';
import type { Response, ResponseStreamEvent } from 'openai/resources/responses/responses';

for await (const line of createInterface({ input: process.stdin })) {
  const events: ResponseStreamEvent[] = JSON.parse(line);
  const snapshots: string[] = [];
  let response: Response | undefined;
  for (const event of events) {
    try {
      response = accumulateResponse(event, response);
    } catch {
      break;
    }
    snapshots.push(JSON.stringify(response));
  }
  console.log(`[${snapshots.join(',')}]`);
}
