import { versionOf } from '../harness/libraries.mjs'
import knex from './knex.entry.mjs'
import mongo from './mongo.entry.mjs'
import mysql from './mysql.entry.mjs'
import postgres from './postgres.entry.mjs'
import sequelize from './sequelize.entry.mjs'
import typeorm from './typeorm.entry.mjs'

/** The entries whose library is in this set of versions. */
export const entries = [knex, mongo, mysql, postgres, sequelize, typeorm]
  .flat()
  .filter(({ library }) => versionOf(library))
