CREATE TABLE IF NOT EXISTS payments (
  id text PRIMARY KEY,
  payee text NOT NULL,
  euro_cents integer NOT NULL,
  settled_at timestamptz
);

CREATE TABLE IF NOT EXISTS search_entries (
  payment_id text PRIMARY KEY,
  payee text NOT NULL
);

CREATE INDEX IF NOT EXISTS search_entries_payee_idx ON search_entries (payee);
