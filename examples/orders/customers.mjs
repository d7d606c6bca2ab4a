import { once } from 'node:events'
import { Agent, request } from 'node:http'
import { json } from 'node:stream/consumers'

async function placeOrder(origin, agent) {
  const headers = { 'content-type': 'application/json' }
  const sent = request(`${origin}/orders`, { method: 'POST', headers, agent })
  const [response] = await once(sent.end('{"item":"teapot"}'), 'response')
  const { id } = await json(response)
  if (response.statusCode !== 201) throw new Error(`HTTP ${response.statusCode}`)
  return id
}

/** Each customer orders over one keep-alive connection, until a request fails or `signal` aborts. */
export async function placeOrders(origin, { customers, signal, onOrder }) {
  const acknowledged = []
  let dropped = 0

  async function customer() {
    const agent = new Agent({ keepAlive: true, maxSockets: 1 })
    try {
      while (!signal.aborted) onOrder(acknowledged.push(await placeOrder(origin, agent)))
    } catch (error) {
      // A refused request was never sent, so a load balancer can take it to another replica.
      if (error.code !== 'ECONNREFUSED') dropped++
    } finally {
      agent.destroy()
    }
  }

  await Promise.all(Array.from({ length: customers }, customer))
  return { acknowledged, dropped }
}
