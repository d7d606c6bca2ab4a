/** The client chooses `id`, so that a repeated request or job changes nothing. */
export interface Payment {
  id: string
  payee: string
  euroCents: number
}

/** JSON schemas for the fields of requests. */
export const fields = {
  id: { type: 'string', pattern: '^[0-9a-f-]{36}$' },
  payee: { type: 'string', pattern: '^[^\\u0000]{1,200}$' },
  cents: { type: 'integer', minimum: 1, maximum: 1_000_000_000 },
  currency: { type: 'string', pattern: '^[A-Z]{3}$' },
}

export function objectOf(properties: Record<string, object>) {
  return {
    type: 'object',
    properties,
    required: Object.keys(properties),
    additionalProperties: false,
  }
}
