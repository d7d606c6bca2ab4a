// The test lives beside the example, as it is a part of what the example shows.
import '../../examples/express-pg/service.test.mjs'
