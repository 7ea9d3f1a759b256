// Prints the event types of `@ag-ui/core`, each with the names of its properties.

import { EventSchema } from '@ag-ui/core/schemas';

const types = EventSchema.options.map(({ shape }) => [
  shape.type.value,
  Object.keys(shape).filter((name) => name !== 'type'),
]);
console.log(JSON.stringify(Object.fromEntries(types)));
