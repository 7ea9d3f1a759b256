// Prints `{events, items}`: the `type` of every stream event and output item that OpenAI's SDK declares.

import { readFileSync } from 'node:fs';

const source = readFileSync('node_modules/openai/resources/responses/responses.d.ts', 'utf8');

function typesOf(union: string): (string | undefined)[] {
  const members = new RegExp(`^export type ${union} = (.*);`, 'm').exec(source)?.[1] ?? '';
  return members.split(' | ').map((member) => {
    const [outer, inner] = member.split('.');
    const start = inner
      ? source.indexOf(`interface ${inner} `, source.indexOf(`namespace ${outer} `))
      : source.indexOf(`\nexport interface ${outer} `);
    const rest = source.slice(start);
    // An interface that extends another has that one's type.
    const base = /^[^{]* extends (\w+)/.exec(rest)?.[1];
    const body = base ? source.slice(source.indexOf(`\nexport interface ${base} `)) : rest;
    return /^ +type: '([^']+)';/m.exec(body)?.[1];
  });
}

console.log(JSON.stringify({ events: typesOf('ResponseStreamEvent'), items: typesOf('ResponseOutputItem') }));
