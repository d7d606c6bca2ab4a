import * as winddown from 'winddown'
import { awilixProgram } from './awilix-api.js'

export default awilixProgram(winddown)
