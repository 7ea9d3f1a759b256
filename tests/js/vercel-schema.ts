// Prints, for each installed version of `ai`, its chunk types and the properties of each.
//
// They are read from the schema's source, which the packages ship: the schema itself cannot be listed.

import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';

const require = createRequire(import.meta.url);

function chunkTypes(name: string): Record<string, string[]> {
  const root = dirname(require.resolve(`${name}/package.json`));
  const source = readFileSync(join(root, 'src/ui-message-stream/ui-message-chunks.ts'), 'utf8');
  const members = [...source.matchAll(/^ {6}z\.looseObject\(\{$(.*?)^ {6}\}\),$/gms)];
  return Object.fromEntries(
    members.map(([, body = '']) => {
      const type = /type: z\.(?:literal\('(.+?)'\)|custom<`(.+?)\$)/.exec(body);
      const properties = [...body.matchAll(/^ {8}(\w+):/gm)].map(([, property = '']) => property);
      return [type?.[1] ?? `${type?.[2]}*`, properties.filter((property) => property !== 'type')];
    }),
  );
}

console.log(JSON.stringify({ ai6: chunkTypes('ai6'), ai7: chunkTypes('ai7') }));
