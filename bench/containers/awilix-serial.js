import * as awilix from 'awilix'
import { awilixProgram } from './awilix-api.js'

export default awilixProgram(awilix, { mode: awilix.DisposalMode.SERIAL })
