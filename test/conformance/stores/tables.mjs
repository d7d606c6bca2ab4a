// The part of an entry that makes a table on each server, and reads it back.
import * as pg from '../backends/pg.entry.mjs'
import { load } from '../harness/libraries.mjs'
import { startMariadb, startMongodb } from './servers.mjs'

async function askMariadb({ server }, sql) {
  const connection = await load('mysql2/promise').createConnection(server.url)
  const [rows] = await connection.query(sql).finally(() => connection.end())
  return rows
}

async function askMongodb({ server }, ask) {
  const client = new (load('mongodb').MongoClient)(server.url)
  return ask(client.db()).finally(() => client.close())
}

/** A round of the load mostly waits. */
const atOnce = 5

const idsOf = (rows) => rows.map(({ id }) => id)

export const mariadbTable = {
  atOnce,
  server: startMariadb,
  prepare: (world) => askMariadb(world, `create table ${world.name} (id int)`),
  stored: (world) => askMariadb(world, `select id from ${world.name}`).then(idsOf),
}

export const mongodbCollection = {
  atOnce,
  server: startMongodb,
  prepare: (world) => askMongodb(world, (db) => db.createCollection(world.name)),
  stored: (world) =>
    askMongodb(world, (db) => db.collection(world.name).find().toArray()).then(idsOf),
}

export const postgresTable = { ...pg.postgresTable, atOnce }

export const insert = ({ name }, id) => `insert into ${name} values (${id})`
