import { expect } from 'chai'
import sinon from 'sinon'
import { adapters, createContainer } from 'winddown'

describe('a version of a library that lacks a private member', () => {
  async function warningsOf(value, adapter) {
    const container = createContainer({ logger: false })
    const warnings = []
    container.on('warning', ({ message }) => warnings.push(message))
    await container.register('subject', { value, adapter }).dispose()
    return warnings.join()
  }

  it('gets the close of grpc-js, and is not forced, if its listeners are hidden', async () => {
    const server = {
      handlers: new Map(),
      register() {},
      bindAsync() {},
      tryShutdown: sinon.stub().yields(),
      forceShutdown: sinon.spy(),
    }
    expect(await warningsOf(server, adapters.grpc())).to.match(/grpc-js.*has no http2Servers/)
    sinon.assert.calledOnce(server.tryShutdown)
    sinon.assert.notCalled(server.forceShutdown)
  })

  it('gets the close of postgres.js if its queries cannot be followed', async () => {
    const sql = Object.assign(() => {}, { begin() {}, unsafe: async () => [], end: sinon.spy() })
    expect(await warningsOf(sql, adapters.postgres())).to.match(/postgres\.js.*has no handler/)
    sinon.assert.calledOnce(sql.end)
  })
})
