import { describeScopeLoad } from '../container/scope-load.mjs'

describeScopeLoad(1_000_000)
