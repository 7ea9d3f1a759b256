// Folds Chat Completions streams with `ChatCompletionStream` of `openai`.
//
// Each input line is a stream's chunks. Each output line is `{snapshots, completion}`: the snapshot
// after each chunk up to the first that the SDK throws on, and the final completion or else `null`.

import { createInterface } from 'node:readline';
import { ChatCompletionStream } from 'openai/lib/ChatCompletionStream';

for await (const line of createInterface({ input: process.stdin })) {
  const chunks: unknown[] = JSON.parse(line);
  const bytes = new Blob(chunks.map((chunk) => `${JSON.stringify(chunk)}\n`)).stream();
  const stream = ChatCompletionStream.fromReadableStream(bytes);
  const snapshots: unknown[] = [];
  // The SDK goes on changing the snapshot that it gives.
  stream.on('chunk', (_chunk, snapshot) => snapshots.push(structuredClone(snapshot)));
  const completion = await stream.finalChatCompletion().catch(() => null);
  console.log(JSON.stringify({ snapshots, completion }));
}
