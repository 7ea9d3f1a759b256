// Each input line is a reply's chunks. Each output line is the message that `ai` 7 folds from them.
// It fails on a chunk that the schema of `ai` 6 or 7 refuses, or that the fold throws on.

import { createInterface } from 'node:readline';
import { uiMessageChunkSchema as schema6 } from 'ai6';
import { readUIMessageStream, uiMessageChunkSchema as schema7, type UIMessage, type UIMessageChunk } from 'ai7';

for await (const line of createInterface({ input: process.stdin })) {
  const chunks: UIMessageChunk[] = JSON.parse(line);
  for (const chunk of chunks) {
    for (const schema of [schema6, schema7]) {
      const result = await schema().validate?.(chunk);
      if (!result?.success) {
        throw new Error(`a schema refuses ${JSON.stringify(chunk).slice(0, 500)}`);
      }
    }
  }
  const stream = new ReadableStream<UIMessageChunk>({
    start(input) {
      chunks.filter((chunk) => chunk.type !== 'error').forEach((chunk) => input.enqueue(chunk));
      input.close();
    },
  });
  let message: UIMessage | undefined;
  for await (const snapshot of readUIMessageStream({ stream, terminateOnError: true })) {
    message = snapshot;
  }
  console.log(JSON.stringify(message));
}
