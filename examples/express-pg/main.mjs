import pg from 'pg'
import { serve } from './service.mjs'

const { DATABASE_URL, HOST = '127.0.0.1', PORT = 3000 } = process.env

const pool = new pg.Pool({ connectionString: DATABASE_URL })
// Without a listener, an idle connection that the database drops would crash the service.
pool.on('error', (error) => console.error(error))
await pool.query('CREATE TABLE IF NOT EXISTS notes (id serial PRIMARY KEY, text text NOT NULL)')

serve({ pool, port: Number(PORT), host: HOST })
