// The same test, which compiles the types.ts of the chosen set of versions.
import '../stores/types.test.mjs'
